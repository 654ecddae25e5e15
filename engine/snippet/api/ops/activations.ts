import { autocastSettings, NO_AUTOCAST } from "../../autograd/precision";
import { aten } from "../../runtime/dispatch";
import { bind } from "../../runtime/options";
import { apiName, unary, unaryInPlace } from "../../runtime/signatures";
import { to } from "../conversions";
import type { Tensor } from "../tensor";
import type { SoftmaxOptions } from "../types";

type SoftmaxArguments = [dim: number | SoftmaxOptions, options?: SoftmaxOptions];

function normalised(op: string, input: Tensor, rest: SoftmaxArguments): Tensor {
  const { dim, dtype } = bind<SoftmaxOptions>(apiName(op), rest, ["dim"], ["dtype"]);
  const run = (scores: Tensor) => aten(`${op}.default`, [scores, dim, false]);
  // Autocast leaves a call that names its dtype alone.
  return dtype ? autocastSettings.during(NO_AUTOCAST, () => run(to(input, dtype))) : run(input);
}

/** Each element, or 0 where it is negative. */
export const relu = (input: Tensor): Tensor => aten("relu.default", [input]);

/** `relu` in place. */
export const relu_ = unaryInPlace("relu");

/** `1 / (1 + exp(-input))`. */
export const sigmoid = unary("sigmoid");

/** `sigmoid` in place. */
export const sigmoid_ = unaryInPlace("sigmoid");

/** The exponentials of the elements, scaled to sum to 1 along `dim`. */
export const softmax = (input: Tensor, ...rest: SoftmaxArguments): Tensor =>
  normalised("_softmax", input, rest);

/** `log(softmax(input, dim))`, without overflow or underflow on the way. */
export const logSoftmax = (input: Tensor, ...rest: SoftmaxArguments): Tensor =>
  normalised("_log_softmax", input, rest);
