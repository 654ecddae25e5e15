/** How the ops that make a tensor from nothing, or after another, take their options. */
import type { Tensor } from "../api/tensor";
import type { Shape, TensorOptions } from "../api/types";
import type { Device } from "../messages";
import { aten, type OpArgument } from "./dispatch";
import { bind, checkedShape } from "./options";

export const TENSOR_OPTIONS = ["dtype", "device", "requiresGrad"] as const;

export function tensorOptions(
  name: string,
  options: unknown,
): Omit<TensorOptions, "device"> & { device?: Device } {
  return bind(name, [options], [], TENSOR_OPTIONS);
}

/** Dispatches an overload that makes a tensor, which may be a leaf that requires a gradient. */
export function created(
  overload: string,
  args: readonly OpArgument[],
  { requiresGrad, ...kwargs }: TensorOptions,
): Tensor {
  return aten(overload, args, kwargs).requiresGrad_(requiresGrad ?? false);
}

/** For overloads such as "zeros.default". */
export function ofShape(overload: string, shape: Shape, options?: TensorOptions): Tensor {
  const [name] = overload.split(".");
  return created(overload, [checkedShape(name, shape)], tensorOptions(name, options));
}

/** For `zeros_like` and its kin, given "zeros". */
export function like(name: string, input: Tensor, options?: TensorOptions): Tensor {
  return created(`${name}_like.default`, [input], tensorOptions(`${name}Like`, options));
}
