import { aten, type Keywords } from "../../runtime/dispatch";
import { isTensor } from "../../runtime/handles";
import { bind } from "../../runtime/options";
import { atenList, atenOut, valuesAndIndices, withOut } from "../../runtime/signatures";
import type { Tensor } from "../tensor";
import type {
  DimOptions,
  Dims,
  KeepdimOptions,
  OutOptions,
  PairOutOptions,
  ReduceOptions,
  ValuesAndIndices,
  VarianceOptions,
} from "../types";

type Along<Options, Dim = Dims> = [
  dim?: Dim | Options,
  keepdim?: boolean | Options,
  options?: Options,
];
type Totalled = ReduceOptions & OutOptions;
type Reduced<Dim = Dims> = KeepdimOptions<Dim> & OutOptions;

function listOf(dims: Dims | undefined): readonly number[] | undefined {
  return typeof dims === "number" ? [dims] : dims;
}

/** `overDims` and `outName` name the overloads that take dimensions. */
function total(
  op: string,
  overDims: string,
  outName: string,
  input: Tensor,
  rest: unknown[],
): Tensor {
  const { dim, keepdim, dtype, out } = bind<Totalled>(
    op,
    rest,
    ["dim", "keepdim"],
    ["dtype", "out"],
  );
  if (dim === undefined && !keepdim && !out) return aten(`${op}.default`, [input], { dtype });
  const args = keepdim ? [input, listOf(dim), true] : [input, listOf(dim)];
  return atenOut(`${op}.${overDims}`, args, { dtype, out }, outName);
}

/** The sum of all elements, or along `dim`. Integers and booleans give int64. */
export const sum = (input: Tensor, ...rest: Along<Totalled>): Tensor =>
  total("sum", "dim_IntList", "IntList_out", input, rest);

/** The mean of all elements, or along `dim`. */
export const mean = (input: Tensor, ...rest: Along<Totalled>): Tensor =>
  total("mean", "dim", "out", input, rest);

/** `sum`, with NaN counted as 0. */
export const nansum = (input: Tensor, ...rest: Along<Totalled>): Tensor =>
  total("nansum", "default", "out", input, rest);

/** The product of all elements, or along `dim`. Integers and booleans give int64. */
export function prod(input: Tensor, ...rest: Along<Totalled & { dim?: number }, number>): Tensor {
  const { dim, keepdim, dtype, out } = bind<Totalled>(
    "prod",
    rest,
    ["dim", "keepdim"],
    ["dtype", "out"],
  );
  if (dim === undefined) return atenOut("prod.default", [input], { dtype, out });
  return atenOut("prod.dim_int", [input, dim, keepdim ?? false], { dtype, out }, "int_out");
}

function reduce(
  op: string,
  input: Tensor,
  rest: unknown[],
  dimsOf: (dim?: Dims) => Dims | undefined,
): Tensor {
  const { dim, keepdim = false, out } = bind<Reduced>(op, rest, ["dim", "keepdim"], ["out"]);
  return atenOut(`${op}.default`, [input, dimsOf(dim), keepdim], { out });
}

/** The greatest element, of all or along `dim`. NaN wins. */
export const amax = (input: Tensor, ...rest: Along<Reduced>): Tensor =>
  reduce("amax", input, rest, (dim) => listOf(dim) ?? []);

/** The least element, of all or along `dim`. NaN wins. */
export const amin = (input: Tensor, ...rest: Along<Reduced>): Tensor =>
  reduce("amin", input, rest, (dim) => listOf(dim) ?? []);

/** The least and the greatest element, of all or along `dim`. NaN wins. */
export function aminmax(
  input: Tensor,
  options?: KeepdimOptions<number>,
): [min: Tensor, max: Tensor] & { min: Tensor; max: Tensor } {
  const given = bind<Keywords>("aminmax", [options], [], ["dim", "keepdim"]);
  const [least, greatest] = atenList("aminmax.default", [input], given);
  const pair: [Tensor, Tensor] = [least, greatest];
  const named = { min: { value: least }, max: { value: greatest } };
  return Object.defineProperties(pair, named) as ReturnType<typeof aminmax>;
}

/** The position of the first greatest element, in the flattened tensor or along `dim`. */
export const argmax = (input: Tensor, ...rest: Along<Reduced<number>, number>): Tensor =>
  reduce("argmax", input, rest, (dim) => dim);

/** The position of the first least element, in the flattened tensor or along `dim`. */
export const argmin = (input: Tensor, ...rest: Along<Reduced<number>, number>): Tensor =>
  reduce("argmin", input, rest, (dim) => dim);

/** `log(sum(exp(input)))` along `dim`, without overflow. */
export const logsumexp = (input: Tensor, ...rest: Along<Reduced>): Tensor =>
  reduce("logsumexp", input, rest, (dim) => listOf(dim) ?? input.shape.map((_, i) => i));

function truth(op: string, input: Tensor, rest: unknown[]): Tensor {
  const { dim, keepdim = false, out } = bind<Reduced>(op, rest, ["dim", "keepdim"], ["out"]);
  if (dim === undefined && !keepdim) return atenOut(`${op}.default`, [input], { out }, "all_out");
  if (typeof dim === "number") return atenOut(`${op}.dim`, [input, dim, keepdim], { out }, "out");
  return atenOut(`${op}.dims`, [input, dim, keepdim], { out });
}

/** Whether any element is not zero, of all or along `dim`. */
export const any = (input: Tensor, ...rest: Along<Reduced>): Tensor => truth("any", input, rest);

/** Whether no element is zero, of all or along `dim`. */
export const all = (input: Tensor, ...rest: Along<Reduced>): Tensor => truth("all", input, rest);

/** How many elements are not zero, of all or along `dim`. */
export function countNonzero(input: Tensor, dim?: Dims | DimOptions): Tensor {
  const dims = bind<DimOptions>("countNonzero", [dim], ["dim"]).dim;
  return aten(`count_nonzero.${Array.isArray(dims) ? "dim_IntList" : "default"}`, [input, dims]);
}

type Picking = KeepdimOptions<number> & PairOutOptions;
type PickArguments = [
  dim: number | (Picking & { dim: number }),
  keepdim?: boolean | Picking,
  options?: Picking,
];

function pick(
  op: "max" | "min" | "median",
  input: Tensor,
  rest: unknown[],
): Tensor | ValuesAndIndices {
  const [other, options] = rest;
  if (op !== "median" && isTensor(other)) {
    return withOut(`${op}imum.default`, [input, other], options as OutOptions);
  }
  const { dim, keepdim = false, out } = bind<Picking>(op, rest, ["dim", "keepdim"], ["out"]);
  if (dim === undefined) {
    if (keepdim || out) throw new TypeError(`${op} takes keepdim and out only with a dim.`);
    return aten(`${op}.default`, [input]);
  }
  const args = [input, dim, keepdim];
  if (op === "median") return valuesAndIndices("median.dim", args, { out }, "dim_values");
  return valuesAndIndices(`${op}.dim`, args, { out }, `dim_${op}`, [op, `${op}_values`]);
}

/** The greatest element, or with another tensor the greater of each pair. NaN wins. */
export function max(input: Tensor, other?: Tensor, options?: OutOptions): Tensor;
/** The greatest elements along `dim`, and their positions. NaN wins. */
export function max(input: Tensor, ...rest: PickArguments): ValuesAndIndices;
export function max(input: Tensor, ...rest: unknown[]): Tensor | ValuesAndIndices {
  return pick("max", input, rest);
}

/** The least element, or with another tensor the lesser of each pair. NaN wins. */
export function min(input: Tensor, other?: Tensor, options?: OutOptions): Tensor;
/** The least elements along `dim`, and their positions. NaN wins. */
export function min(input: Tensor, ...rest: PickArguments): ValuesAndIndices;
export function min(input: Tensor, ...rest: unknown[]): Tensor | ValuesAndIndices {
  return pick("min", input, rest);
}

/** The middle element. Of two, it is the lesser. */
export function median(input: Tensor): Tensor;
/** The middle elements along `dim`, and their positions. Of two, it is the lesser. */
export function median(input: Tensor, ...rest: PickArguments): ValuesAndIndices;
export function median(input: Tensor, ...rest: unknown[]): Tensor | ValuesAndIndices {
  return pick("median", input, rest);
}

type SpreadArguments<Options = VarianceOptions> = [
  dim?: Dims | boolean | Options,
  unbiased?: boolean | Options,
  keepdim?: boolean | Options,
  options?: Options,
];

function spread(op: string, input: Tensor, rest: unknown[]): Tensor[] {
  // `x.var(false)` leaves out dim.
  const positional = typeof rest[0] === "boolean" ? [undefined, ...rest] : rest;
  const given = bind<VarianceOptions & OutOptions>(
    op,
    positional,
    ["dim", "unbiased", "keepdim"],
    ["correction", "out"],
  );
  const { dim, unbiased, keepdim, out } = given;
  if (unbiased !== undefined && given.correction !== undefined) {
    throw new TypeError(`${op} takes unbiased or correction, not both.`);
  }
  const correction = given.correction ?? (unbiased === false ? 0 : 1);
  return atenList(`${op}.correction${out ? "_out" : ""}`, [input, listOf(dim)], {
    correction,
    keepdim,
    out,
  });
}

/** The variance of all elements, or along `dim`. The divisor is the count less `correction`. */
const variance = (input: Tensor, ...rest: SpreadArguments<VarianceOptions & OutOptions>): Tensor =>
  spread("var", input, rest)[0];
export { variance as var };

/** The standard deviation: the square root of `var`. */
export const std = (
  input: Tensor,
  ...rest: SpreadArguments<VarianceOptions & OutOptions>
): Tensor => spread("std", input, rest)[0];

/** `var` and `mean` at once. */
export const varMean = (input: Tensor, ...rest: SpreadArguments): [Tensor, Tensor] =>
  spread("var_mean", input, rest) as [Tensor, Tensor];

/** `std` and `mean` at once. */
export const stdMean = (input: Tensor, ...rest: SpreadArguments): [Tensor, Tensor] =>
  spread("std_mean", input, rest) as [Tensor, Tensor];

type NormOptions = Totalled & { p?: number | "fro" };

/** The p-norm of all elements, or along `dim`. `p` is 2 by default, and may be Infinity. */
export function norm(
  input: Tensor,
  p?: number | "fro" | NormOptions,
  ...rest: Along<NormOptions>
): Tensor {
  const given = bind<NormOptions>("norm", [p, ...rest], ["p", "dim", "keepdim"], ["dtype", "out"]);
  const { dim, keepdim = false, dtype, out } = given;
  const order = given.p === undefined || given.p === "fro" ? 2 : given.p;
  return atenOut("linalg_vector_norm.default", [input, order, listOf(dim), keepdim], {
    dtype,
    out,
  });
}

/** The sum of a matrix's diagonal. */
export const trace = (input: Tensor): Tensor => aten("trace.default", [input]);
