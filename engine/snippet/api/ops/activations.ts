import { aten } from "../../runtime/dispatch";
import { bind } from "../../runtime/options";
import { to } from "../conversions";
import type { Tensor } from "../tensor";
import type { SoftmaxOptions } from "../types";

/** Each element, or 0 where it is negative. */
export const relu = (input: Tensor): Tensor => aten("relu.default", [input]);

/** `relu` in place. */
export const relu_ = (input: Tensor): Tensor => aten("relu_.default", [input]);

/** The exponentials of the elements, scaled to sum to 1 along `dim`. */
export function softmax(
  input: Tensor,
  dim: number | SoftmaxOptions,
  options?: SoftmaxOptions,
): Tensor {
  const given = bind<SoftmaxOptions>("softmax", [dim, options], ["dim"], ["dtype"]);
  return aten("_softmax.default", [given.dtype ? to(input, given.dtype) : input, given.dim, false]);
}
