import { aten } from "../../runtime/dispatch";
import { bind } from "../../runtime/options";
import type { Tensor } from "../tensor";
import type { Dims, ReduceOptions } from "../types";

type ReduceArguments = [
  dim?: Dims | ReduceOptions,
  keepdim?: boolean | ReduceOptions,
  options?: ReduceOptions,
];

/** `overDims` is the name of the overload that takes dimensions. */
function reduce(name: string, overDims: string, input: Tensor, given: ReduceArguments): Tensor {
  const { dim, keepdim, dtype } = bind<ReduceOptions>(name, given, ["dim", "keepdim"], ["dtype"]);
  if (dim === undefined && !keepdim) return aten(`${name}.default`, [input], { dtype });
  const dims = typeof dim === "number" ? [dim] : dim;
  return aten(`${name}.${overDims}`, keepdim ? [input, dims, true] : [input, dims], { dtype });
}

/** The sum of all elements, or along `dim`. Integers and booleans give int64. */
export const sum = (input: Tensor, ...rest: ReduceArguments): Tensor =>
  reduce("sum", "dim_IntList", input, rest);

/** The mean of all elements, or along `dim`. */
export const mean = (input: Tensor, ...rest: ReduceArguments): Tensor =>
  reduce("mean", "dim", input, rest);
