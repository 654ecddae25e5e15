/** How the ops that make a tensor from nothing, or after another, take their options. */
import type { Tensor } from "../api/tensor";
import type { Shape, TensorOptions } from "../api/types";
import type { Device } from "../messages";
import { aten } from "./dispatch";
import { bind, checkedShape } from "./options";

export function tensorOptions(
  name: string,
  options: unknown,
): Pick<TensorOptions, "dtype"> & { device?: Device } {
  return bind(name, [options], [], ["dtype", "device"]);
}

/** For overloads such as "zeros.default". */
export function ofShape(overload: string, shape: Shape, options?: TensorOptions): Tensor {
  const [name] = overload.split(".");
  return aten(overload, [checkedShape(name, shape)], tensorOptions(name, options));
}

/** For `zeros_like` and its kin, given "zeros". */
export function like(name: string, input: Tensor, options?: TensorOptions): Tensor {
  return aten(`${name}_like.default`, [input], tensorOptions(`${name}Like`, options));
}
