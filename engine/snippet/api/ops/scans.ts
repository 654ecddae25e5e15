import { handleOf } from "../../runtime/handles";
import { bind, wrappedDim } from "../../runtime/options";
import { atenOut, valuesAndIndices } from "../../runtime/signatures";
import type { Tensor } from "../tensor";
import type { Dtype, OutOptions, PairOutOptions, ValuesAndIndices } from "../types";
import { cat } from "./joining";

type ScanOptions = { dim?: number; dtype?: Dtype } & OutOptions;
type PickOptions = { dim?: number } & PairOutOptions;
type Along<Options> = [dim: number | Options, options?: Options];

function scan(op: string, input: Tensor, rest: unknown[], keywords: ("dtype" | "out")[]): Tensor {
  const { dim, ...kwargs } = bind<ScanOptions>(op, rest, ["dim"], keywords);
  return atenOut(`${op}.default`, [input, dim], kwargs);
}

function runningPick(op: string, input: Tensor, rest: unknown[]): ValuesAndIndices {
  const { dim, out } = bind<PickOptions>(op, rest, ["dim"], ["out"]);
  return valuesAndIndices(`${op}.default`, [input, dim], { out }, "out");
}

/** The running sum along `dim`. Integers and booleans give int64. */
export const cumsum = (input: Tensor, ...rest: Along<ScanOptions>): Tensor =>
  scan("cumsum", input, rest, ["dtype", "out"]);

/** `cumsum` in place. */
export const cumsum_ = (input: Tensor, dim: number | { dim: number }): Tensor =>
  scan("cumsum_", input, [dim], []);

/** The running product along `dim`. Integers and booleans give int64. */
export const cumprod = (input: Tensor, ...rest: Along<ScanOptions>): Tensor =>
  scan("cumprod", input, rest, ["dtype", "out"]);

/** `cumprod` in place. */
export const cumprod_ = (input: Tensor, dim: number | { dim: number }): Tensor =>
  scan("cumprod_", input, [dim], []);

/** The running maximum along `dim`, and where it was found. */
export const cummax = (input: Tensor, ...rest: Along<PickOptions>): ValuesAndIndices =>
  runningPick("cummax", input, rest);

/** The running minimum along `dim`, and where it was found. */
export const cummin = (input: Tensor, ...rest: Along<PickOptions>): ValuesAndIndices =>
  runningPick("cummin", input, rest);

type DiffOptions = { n?: number; dim?: number; prepend?: Tensor; append?: Tensor };

/** Each element less the one before it along `dim` (the last by default), `n` times over. */
export function diff(
  input: Tensor,
  ...rest: [n?: number | DiffOptions, dim?: number | DiffOptions, options?: DiffOptions]
): Tensor {
  const {
    n = 1,
    prepend,
    append,
    ...given
  } = bind<DiffOptions>("diff", rest, ["n", "dim"], ["prepend", "append"]);
  const dim = wrappedDim("diff", given.dim ?? -1, handleOf(input).shape.length);
  if (!Number.isInteger(n) || n < 0) throw new RangeError(`diff: n must be 0 or more, not ${n}.`);
  if (n === 0) return input.clone();
  const parts = [prepend, input, append].filter((part) => part !== undefined);
  let result = parts.length > 1 ? cat(parts, dim) : input;
  for (let round = 0; round < n && result.shape[dim] > 0; round++) {
    const length = result.shape[dim] - 1;
    const [later, earlier] = [result.narrow(dim, 1, length), result.narrow(dim, 0, length)];
    result = result.dtype === "bool" ? later.logicalXor(earlier) : later.sub(earlier);
  }
  return result;
}
