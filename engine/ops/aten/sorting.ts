/** Sorting, order statistics, and searching what is sorted. */
import { isFloat } from "../../../kernels/dtype";
import { elementCount, sameShape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse, NotSupported } from "../call";
import { defineOp } from "../definition";
import type { Builder, Primitives } from "../lowering/builder";
import { indexOfExtreme, isPickedOnce, leadsTo, withOneZero } from "../lowering/picks";
import { atLeast1d, checkedIndex, takeAlong, zerosOf } from "../lowering/positions";
import { keepdim, reductionOf } from "../lowering/reduction";
import { formatShape, narrow, wrapDim } from "../lowering/views";
import {
  bool,
  int,
  type Operand,
  operand,
  optional,
  string,
  tensor,
  withDefault,
} from "../parameters";
import { resultType, selfDtype } from "../promotion";
import type { Tensor } from "../tensor";

const lastDim = withDefault(int, -1);
const off = withDefault(bool, false);
const on = withDefault(bool, true);

interface Along {
  self: Tensor;
  dim: number;
}

const withIndices = ({ self }: Along) => [self.dtype, "int64"] as const;

function linesOf({ self, dim }: Along): { x: View; dim: number; size: number } {
  const x = atLeast1d(self);
  const wrapped = wrapDim(dim, x.shape.length);
  return { x, dim: wrapped, size: x.shape[wrapped] };
}

function valuesAndIndices(args: Along, index: View, p: Primitives): View[] {
  const { x, dim } = linesOf(args);
  const parts = [takeAlong(x, dim, index, p), index];
  return args.self.shape.length === 0 ? parts.map((part) => p.reshape(part, [])) : parts;
}

/** The values, and whether the indices are a fair way to them. */
function checkedPicks(args: Along, outputs: readonly View[], count: number, p: Primitives): View[] {
  const { x, dim } = linesOf(args);
  const [values, index] = outputs.map((output) => p.reshape(output, x.shape.with(dim, count)));
  const areFair = p.and(leadsTo(values, x, dim, index, p), isPickedOnce(x, dim, index, p));
  return [withOneZero(values, p), areFair];
}

function sorted(args: Along & { descending: boolean }, p: Primitives): View[] {
  const { x, dim } = linesOf(args);
  return valuesAndIndices(args, p.argsort(x, dim, args.descending), p);
}

export const sort = defineOp({
  name: "aten.sort.default",
  out: ["aten.sort.values"],
  args: { self: tensor, dim: lastDim, descending: off },
  dtype: withIndices,
  lower: sorted,
  withoutTies: (args, outputs, p) => checkedPicks(args, outputs, linesOf(args).size, p),
});

export const sortStable = defineOp({
  name: "aten.sort.stable",
  out: ["aten.sort.values_stable"],
  args: { self: tensor, stable: off, dim: lastDim, descending: off },
  dtype: withIndices,
  lower: sorted,
  withoutTies: (args, outputs, p) =>
    args.stable ? [] : checkedPicks(args, outputs, linesOf(args).size, p),
});

function checkRank(k: number, least: number, size: number): void {
  if (k >= least && k <= size) return;
  throw new Misuse(`k is ${k}, but the dimension has ${size} elements: pass ${least} to ${size}`);
}

export const topk = defineOp({
  name: "aten.topk.default",
  out: ["aten.topk.values"],
  args: { self: tensor, k: int, dim: lastDim, largest: on, sorted: on },
  dtype: withIndices,
  lower(args, p) {
    const { x, dim, size } = linesOf(args);
    checkRank(args.k, 0, size);
    const count = args.self.shape.length === 0 ? 1 : args.k;
    return valuesAndIndices(args, narrow(p.argsort(x, dim, args.largest), dim, 0, count), p);
  },
  withoutTies(args, outputs, p) {
    const [values, areFair] = checkedPicks(args, outputs, args.k, p);
    const { dim } = linesOf(args);
    const inOrder = args.sorted ? values : takeAlong(values, dim, p.argsort(values, dim, false), p);
    return [inOrder, areFair];
  },
});

function indexOfRank(x: View, dim: number, rank: number, p: Primitives): View {
  return narrow(p.argsort(x, dim, false), dim, rank, 1);
}

export const kthvalue = defineOp({
  name: "aten.kthvalue.default",
  out: ["aten.kthvalue.values"],
  args: { self: tensor, k: int, dim: lastDim, keepdim },
  dtype: withIndices,
  lower(args, p) {
    const { x, dim, size } = linesOf(args);
    checkRank(args.k, 1, size);
    const index = indexOfRank(x, dim, args.k - 1, p);
    return valuesAndIndices(args, index, p).map(reductionOf(args).shaped);
  },
  withoutTies: (args, outputs, p) => checkedPicks(args, outputs, 1, p),
});

/** The lower of two middle elements, or the first NaN. */
function indexOfMedian(x: View, dim: number, p: Primitives): View {
  if (x.shape[dim] === 0) {
    throw new Misuse("the median of no elements is undefined: check for an empty tensor");
  }
  const middle = indexOfRank(x, dim, Math.floor((x.shape[dim] - 1) / 2), p);
  if (!isFloat(x.node.dtype)) return middle;
  return p.where(p.isnan(p.max(x, dim)), indexOfExtreme("max", x, dim, p), middle);
}

export const median = defineOp({
  name: "aten.median.default",
  args: { self: tensor },
  dtype: selfDtype,
  lower({ self }, p) {
    const x = p.flatten(self);
    if (x.shape[0] > 0) return p.reshape(p.take(x, indexOfMedian(x, 0, p)), []);
    if (isFloat(self.dtype)) return p.toFloat(NaN);
    throw new NotSupported("op", "The median of no integers has no defined value.");
  },
});

export const medianAlong = defineOp({
  name: "aten.median.dim",
  out: ["aten.median.dim_values"],
  args: { self: tensor, dim: int, keepdim },
  dtype: withIndices,
  lower(args, p) {
    const { x, dim } = linesOf(args);
    return valuesAndIndices(args, indexOfMedian(x, dim, p), p).map(reductionOf(args).shaped);
  },
  withoutTies: (args, outputs, p) => checkedPicks(args, outputs, 1, p),
});

/** Bisects as PyTorch does, so that NaN and unsorted boundaries give its answers too. */
function insertionPoints(boundaries: View, values: View, right: boolean, p: Primitives): View {
  const last = boundaries.shape.length - 1;
  const size = boundaries.shape[last];
  let low = zerosOf(values.shape, p);
  let high: View = p.cast(size, "int32");
  for (let remaining = size; remaining > 0; remaining >>= 1) {
    const middle = p.add(low, p.shr(p.sub(high, low), 1));
    const met = last === 0 ? p.take(boundaries, middle) : takeAlong(boundaries, last, middle, p);
    const isPast = p.or(right ? p.gt(met, values) : p.ge(met, values), p.ge(low, high));
    low = p.where(isPast, low, p.add(middle, 1));
    high = p.where(isPast, middle, high);
  }
  return low;
}

function search(boundaries: Tensor, self: Operand, right: boolean, order: View | null, p: Builder) {
  const common = resultType([boundaries, self], p);
  const values = p.convert(self, common);
  const leading = boundaries.shape.slice(0, -1);
  const fits = leading.length === 0 || sameShape(leading, values.shape.slice(0, -1));
  if (boundaries.shape.length === 0 || !fits) {
    throw new Misuse(
      `the boundaries ${formatShape(boundaries.shape)} must be 1-d, or match the values ` +
        `${formatShape(values.shape)} in all but the last dimension`,
    );
  }
  if (elementCount(values.shape) === 0) return zerosOf(values.shape, p);
  const inOrder = order ? takeAlong(boundaries, leading.length, order, p) : boundaries;
  return insertionPoints(p.convert(inOrder, common), values, right, p);
}

const searchOptions = { out_int32: off, right: off };
const pointDtype = (args: { out_int32: boolean }) => (args.out_int32 ? "int32" : "int64");

export const searchsorted = defineOp({
  name: "aten.searchsorted.Tensor",
  aliases: ["aten.searchsorted.Scalar"],
  out: ["aten.searchsorted.Tensor_out", "aten.searchsorted.Scalar_out"],
  args: {
    sorted_sequence: tensor,
    self: operand,
    ...searchOptions,
    side: withDefault(string, "left"),
    sorter: optional(tensor),
  },
  dtype: pointDtype,
  lower({ sorted_sequence, self, right, side, sorter }, p) {
    if (side !== "left" && side !== "right") {
      throw new Misuse(`side must be "left" or "right", not "${side}"`);
    }
    if (sorter && !sameShape(sorter.shape, sorted_sequence.shape)) {
      throw new Misuse("sorter must have the shape of sorted_sequence");
    }
    const order = sorter && checkedIndex(sorter, sorter.shape.at(-1) ?? 1, "refused", p);
    return search(sorted_sequence, self, right || side === "right", order, p);
  },
});

export const bucketize = defineOp({
  name: "aten.bucketize.Tensor",
  aliases: ["aten.bucketize.Scalar"],
  out: ["aten.bucketize.Tensor_out"],
  args: { self: operand, boundaries: tensor, ...searchOptions },
  dtype: pointDtype,
  lower({ self, boundaries, right }, p) {
    if (boundaries.shape.length !== 1) throw new Misuse("boundaries must be 1-d: flatten it");
    return search(boundaries, self, right, null, p);
  },
});
