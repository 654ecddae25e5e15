/** Reads and writes at the positions that a tensor names. */
import { aten, type Keywords } from "../../runtime/dispatch";
import { isTensor } from "../../runtime/handles";
import { bind } from "../../runtime/options";
import { apiName, kindOf, withOut } from "../../runtime/signatures";
import type { Tensor } from "../tensor";
import type { AlphaOptions, Operand, OutOptions } from "../types";

/** For `dim` 0: `result[i][j] = input[index[i][j]][j]`. */
export const gather = (input: Tensor, dim: number, index: Tensor, options?: OutOptions): Tensor =>
  withOut("gather.default", [input, dim, index], options);

/** A copy in which, for `dim` 0, `result[index[i][j]][j] = src[i][j]`. */
export const scatter = (
  input: Tensor,
  dim: number,
  index: Tensor,
  src: Operand,
  options?: OutOptions,
): Tensor =>
  withOut(isTensor(src) ? "scatter.src" : "scatter.value", [input, dim, index, src], options);

/** `scatter` in place. */
export const scatter_ = (input: Tensor, dim: number, index: Tensor, src: Operand): Tensor =>
  aten(isTensor(src) ? "scatter_.src" : "scatter_.value", [input, dim, index, src]);

/** `scatter` that adds to what is there. */
export const scatterAdd = (
  input: Tensor,
  dim: number,
  index: Tensor,
  src: Tensor,
  options?: OutOptions,
): Tensor => withOut("scatter_add.default", [input, dim, index, src], options);

/** `scatterAdd` in place. */
export const scatterAdd_ = (input: Tensor, dim: number, index: Tensor, src: Tensor): Tensor =>
  aten("scatter_add_.default", [input, dim, index, src]);

/** The slices along `dim` that the 1-d `index` names. */
export const indexSelect = (
  input: Tensor,
  dim: number,
  index: Tensor,
  options?: OutOptions,
): Tensor => withOut("index_select.default", [input, dim, index], options);

/** A copy with `alpha * source` added to the slices along `dim` that `index` names. */
export const indexAdd = (
  input: Tensor,
  dim: number,
  index: Tensor,
  source: Tensor,
  options?: AlphaOptions,
): Tensor =>
  aten(
    "index_add.default",
    [input, dim, index, source],
    bind<Keywords>("indexAdd", [options], [], ["alpha"]),
  );

/** `indexAdd` in place. */
export const indexAdd_ = (
  input: Tensor,
  dim: number,
  index: Tensor,
  source: Tensor,
  options?: AlphaOptions,
): Tensor =>
  aten(
    "index_add_.default",
    [input, dim, index, source],
    bind<Keywords>("indexAdd_", [options], [], ["alpha"]),
  );

/** A copy with `source` in the slices along `dim` that `index` names. */
export const indexCopy = (input: Tensor, dim: number, index: Tensor, source: Tensor): Tensor =>
  aten("index_copy.default", [input, dim, index, source]);

/** `indexCopy` in place. */
export const indexCopy_ = (input: Tensor, dim: number, index: Tensor, source: Tensor): Tensor =>
  aten("index_copy_.default", [input, dim, index, source]);

/** A copy with `value` in the slices along `dim` that `index` names. */
export const indexFill = (input: Tensor, dim: number, index: Tensor, value: Operand): Tensor =>
  aten(`index_fill.int_${kindOf(value)}`, [input, dim, index, value]);

/** `indexFill` in place. */
export const indexFill_ = (input: Tensor, dim: number, index: Tensor, value: Operand): Tensor =>
  aten(`index_fill_.int_${kindOf(value)}`, [input, dim, index, value]);

/** The elements where the bool `mask` is true, in one dimension. */
export const maskedSelect = (input: Tensor, mask: Tensor): Tensor =>
  aten("masked_select.default", [input, mask]);

/** The positions of the elements that are not zero, one in each row. */
export function nonzero(input: Tensor, options?: { asTuple?: false }): Tensor;
/** The positions of the elements that are not zero, as one tensor for each dimension. */
export function nonzero(input: Tensor, options: { asTuple: true }): Tensor[];
export function nonzero(input: Tensor, options?: { asTuple?: boolean }): Tensor | Tensor[] {
  const { asTuple } = bind<{ asTuple?: boolean }>("nonzero", [options], [], ["asTuple"]);
  if (!asTuple) return aten("nonzero.default", [input]);
  return nonzero(input.dim() === 0 ? input.unsqueeze(0) : input).unbind(1);
}

/** The elements at these positions of the flattened tensor. */
export const take = (input: Tensor, index: Tensor): Tensor => aten("take.default", [input, index]);

/** A copy with the elements of `source`, in order, where the bool `mask` is true. */
export const maskedScatter = (input: Tensor, mask: Tensor, source: Tensor): Tensor =>
  aten("masked_scatter.default", [input, mask, source]);

/** `maskedScatter` in place. */
export const maskedScatter_ = (input: Tensor, mask: Tensor, source: Tensor): Tensor =>
  aten("masked_scatter_.default", [input, mask, source]);

type Combination = "sum" | "prod" | "mean" | "amax" | "amin";
type CombineOptions = { reduce?: Combination; includeSelf?: boolean };
type CombineArguments = [
  dim: number,
  index: Tensor,
  src: Tensor,
  reduce: Combination | CombineOptions,
  options?: CombineOptions,
];

function combine(
  overload: string,
  input: Tensor,
  [dim, index, src, ...rest]: CombineArguments,
): Tensor {
  const { reduce, includeSelf } = bind<CombineOptions>(
    apiName(overload),
    rest,
    ["reduce"],
    ["includeSelf"],
  );
  return aten(overload, [input, dim, index, src, reduce], { include_self: includeSelf });
}

/** `scatter` that combines all that lands in one place, by default with what was there. */
export const scatterReduce = (input: Tensor, ...rest: CombineArguments): Tensor =>
  combine("scatter_reduce.two", input, rest);

/** `scatterReduce` in place. */
export const scatterReduce_ = (input: Tensor, ...rest: CombineArguments): Tensor =>
  combine("scatter_reduce_.two", input, rest);
