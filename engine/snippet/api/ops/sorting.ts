import { aten, dispatch } from "../../runtime/dispatch";
import { isTensor } from "../../runtime/handles";
import { bind } from "../../runtime/options";
import { apiName, kindOf, valuesAndIndices } from "../../runtime/signatures";
import type { Tensor } from "../tensor";
import type {
  KeepdimOptions,
  Operand,
  PairOutOptions,
  SearchOptions,
  SortOptions,
  TopkOptions,
  UniqueOptions,
  ValuesAndIndices,
} from "../types";

type SortArguments<Options> = [
  dim?: number | Options,
  descending?: boolean | Options,
  options?: Options,
];
type Sorted = SortOptions & PairOutOptions;
type Top = TopkOptions & PairOutOptions;

/** The elements in order along `dim`, and where they were. NaN counts as the greatest. */
export function sort(input: Tensor, ...rest: SortArguments<Sorted>): ValuesAndIndices {
  const given = bind<Sorted>("sort", rest, ["dim", "descending"], ["stable", "out"]);
  const { dim = -1, descending = false, stable, out } = given;
  if (stable === undefined)
    return valuesAndIndices("sort.default", [input, dim, descending], { out }, "values");
  return valuesAndIndices(
    "sort.stable",
    [input],
    { stable, dim, descending, out },
    "values_stable",
  );
}

/** The positions that put the elements in order along `dim`. */
export const argsort = (input: Tensor, ...rest: SortArguments<SortOptions>): Tensor =>
  sort(input, bind<SortOptions>("argsort", rest, ["dim", "descending"], ["stable"])).indices;

/** The `k` greatest elements along `dim`, and their positions. */
export function topk(
  input: Tensor,
  ...rest: [
    k: number | Top,
    dim?: number | Top,
    largest?: boolean | Top,
    sorted?: boolean | Top,
    options?: Top,
  ]
): ValuesAndIndices {
  const given = bind<Top>("topk", rest, ["k", "dim", "largest", "sorted"], ["out"]);
  const { k, dim = -1, largest = true, sorted = true, out } = given;
  return valuesAndIndices("topk.default", [input, k, dim, largest, sorted], { out }, "values");
}

function distinct(op: string, leading: (Tensor | boolean)[], options: unknown): Tensor | Tensor[] {
  const given = bind<UniqueOptions>(
    apiName(op).replace("2", ""),
    [options],
    [],
    ["returnInverse", "returnCounts"],
  );
  const { returnInverse = false, returnCounts = false } = given;
  const { outputs } = dispatch(`aten.${op}.default`, [...leading, returnInverse, returnCounts]);
  const wanted = [true, returnInverse, returnCounts];
  const results = outputs.filter((_, i) => wanted[i]).filter(isTensor);
  return results.length > 1 ? results : results[0];
}

/** The distinct elements, in order. */
export function unique(
  input: Tensor,
  options?: { returnInverse?: false; returnCounts?: false },
): Tensor;
/** The distinct elements in order, then the inverse and the counts if they are asked for. */
export function unique(input: Tensor, options: UniqueOptions): Tensor[];
export function unique(input: Tensor, options?: UniqueOptions): Tensor | Tensor[] {
  return distinct("_unique2", [input, true], options);
}

/** For each of `values`, where it would go in the sorted last dimension of `sortedSequence`. */
export function searchsorted(
  sortedSequence: Tensor,
  values: Operand,
  options?: SearchOptions,
): Tensor {
  const { right, outInt32 } = bind<SearchOptions>(
    "searchsorted",
    [options],
    [],
    ["right", "outInt32"],
  );
  return aten(`searchsorted.${kindOf(values)}`, [sortedSequence, values], {
    right,
    out_int32: outInt32,
  });
}

/** For each element, the number of the bucket between the sorted `boundaries` that it falls in. */
export function bucketize(input: Tensor, boundaries: Tensor, options?: SearchOptions): Tensor {
  const { right, outInt32 } = bind<SearchOptions>(
    "bucketize",
    [options],
    [],
    ["right", "outInt32"],
  );
  return aten("bucketize.Tensor", [input, boundaries], { right, out_int32: outInt32 });
}

/** Each run of equal elements, once. */
export function uniqueConsecutive(
  input: Tensor,
  options?: { returnInverse?: false; returnCounts?: false },
): Tensor;
/** Each run of equal elements once, then the inverse and the counts if they are asked for. */
export function uniqueConsecutive(input: Tensor, options: UniqueOptions): Tensor[];
export function uniqueConsecutive(input: Tensor, options?: UniqueOptions): Tensor | Tensor[] {
  return distinct("unique_consecutive", [input], options);
}

type KthOptions = KeepdimOptions<number> & PairOutOptions;

/** The `k`-th least elements along `dim` (the last by default), counting from 1, and their positions. */
export function kthvalue(
  input: Tensor,
  k: number,
  ...rest: [dim?: number | KthOptions, keepdim?: boolean | KthOptions, options?: KthOptions]
): ValuesAndIndices {
  const {
    dim = -1,
    keepdim = false,
    out,
  } = bind<KthOptions>("kthvalue", rest, ["dim", "keepdim"], ["out"]);
  return valuesAndIndices("kthvalue.default", [input, k, dim, keepdim], { out }, "values");
}

type BinOptions = { weights?: Tensor; minlength?: number };

/** How often each of 0, 1, 2… occurs, or the sum of its `weights`. */
export function bincount(
  input: Tensor,
  ...rest: [weights?: Tensor | BinOptions, minlength?: number | BinOptions]
): Tensor {
  const { weights, minlength = 0 } = bind<BinOptions>("bincount", rest, ["weights", "minlength"]);
  return aten("bincount.default", [input, weights, minlength]);
}
