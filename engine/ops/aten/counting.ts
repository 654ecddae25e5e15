/** Ops whose shapes depend on what they count in their input. */
import { dtypes, isFloat } from "../../../kernels/dtype";
import { elementCount, sameShape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse, NotSupported } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { nonzeroCoordinates, nonzeroPositions, takeSlices, zerosOf } from "../lowering/positions";
import { unspecifiedWhere } from "../lowering/unspecified";
import { expand, formatShape, moveDim, select, transpose, wrapDim } from "../lowering/views";
import { bool, ignored, int, optional, tensor, withDefault } from "../parameters";
import type { Tensor } from "../tensor";

/** Positions are int32. */
const LONGEST_RESULT = 2 ** 31 - 1;
/** Rows are sorted by one pass for each of their elements. */
const LONGEST_SORTED_ROW = 256;

export const nonzero = defineOp({
  name: "aten.nonzero.default",
  out: ["aten.nonzero.out"],
  args: { self: tensor },
  dtype: () => "int64",
  lower: ({ self }, p) => transpose(nonzeroCoordinates(self, p), 0, 1),
});

function checkCounts(name: string, counts: Tensor, p: Builder): void {
  if (counts.shape.length !== 1 || dtypes[counts.dtype].kind !== "int") {
    throw new Misuse(
      `${name} must be a 1-d tensor of integers, not ${counts.dtype} ${formatShape(counts.shape)}`,
    );
  }
  p.require(p.ge(counts, 0), `${name} must not hold negative numbers`);
}

function resultLength(length: number): number {
  if (length <= LONGEST_RESULT) return Math.max(length, 0);
  throw new NotSupported("op", `The engine makes no tensor of ${length} elements.`);
}

export const bincount = defineOp({
  name: "aten.bincount.default",
  args: { self: tensor, weights: optional(tensor), minlength: withDefault(int, 0) },
  dtype({ self, weights }) {
    if (!weights || elementCount(self.shape) === 0) return "int64";
    return weights.dtype === "float32" ? "float32" : "float64";
  },
  lower({ self, weights, minlength }, p) {
    checkCounts("self", self, p);
    if (minlength < 0) throw new Misuse("minlength must not be negative");
    if (self.shape[0] === 0) return zerosOf([minlength], p);
    if (weights && !sameShape(weights.shape, self.shape)) {
      throw new Misuse(`weights must have the shape of self, ${formatShape(self.shape)}`);
    }
    const bins = [resultLength(Math.max(p.measure(p.max(self)) + 1, minlength))];
    if (!weights) return p.put("sum", zerosOf(bins, p), self, p.cast(1, "int32"));
    return p.put("sum", expand(p.toFloat(0), bins), self, weights);
  },
});

export const repeatInterleave = defineOp({
  name: "aten.repeat_interleave.Tensor",
  args: { repeats: tensor, output_size: optional(int) },
  dtype: ({ repeats }) => repeats.dtype,
  lower({ repeats, output_size }, p) {
    checkCounts("repeats", repeats, p);
    const total = p.sum(p.cast(repeats, "int64"));
    const length = resultLength(output_size ?? p.measure(total));
    p.require(p.eq(total, length), `output_size is ${length}, which is not the sum of repeats`);
    const ends = p.scan("sum", repeats, 0);
    return p.scan("sum", p.put("sum", zerosOf([length], p), ends, p.cast(1, "int32")), 0);
  },
});

function lexicalOrder(rows: View, p: Builder): View {
  const [count, width] = rows.shape;
  if (width > LONGEST_SORTED_ROW) {
    throw new NotSupported("op", `The engine sorts slices of ${LONGEST_SORTED_ROW} at most.`);
  }
  let order: View = p.iota(count);
  for (let column = width - 1; column >= 0; column--) {
    order = p.take(order, p.argsort(p.take(select(rows, 1, column), order), 0, false));
  }
  return order;
}

interface UniqueArguments {
  self: Tensor;
  dim: number | null;
  return_inverse: boolean;
  return_counts: boolean;
}

/** Devices differ in what they return for an output that was not asked for. */
function distinct(args: UniqueArguments, sorts: boolean, p: Builder): (View | null)[] {
  const x = args.dim === null || args.self.shape.length === 0 ? p.flatten(args.self) : args.self;
  const dim = wrapDim(args.dim ?? 0, x.shape.length);
  const count = x.shape[dim];
  const rows = p.reshape(moveDim(x, dim, 0), [count, elementCount(x.shape.toSpliced(dim, 1))]);
  const places = p.iota(count);
  const order = sorts ? lexicalOrder(rows, p) : places;

  const previous = takeSlices(rows, 0, p.take(order, p.sub(places, 1)), p);
  const changes = p.flatten(p.sum(p.ne(takeSlices(rows, 0, order, p), previous), 1));
  const opensGroup = p.or(p.gt(changes, 0), p.eq(places, 0));
  const firsts = p.take(order, nonzeroPositions(opensGroup, p));
  const groups = p.sub(p.scan("sum", opensGroup, 0), 1);

  let inverse: View = p.put("assign", zerosOf([count], p), order, groups);
  if (args.dim === null) inverse = p.reshape(inverse, args.self.shape);
  if (args.dim === null && sorts && isFloat(args.self.dtype)) {
    // Each NaN is a group of its own, in no defined order.
    inverse = unspecifiedWhere(p.isnan(args.self), inverse);
  }
  const counts = p.put("sum", zerosOf(firsts.shape, p), groups, p.cast(1, "int32"));
  return [
    takeSlices(x, dim, firsts, p),
    args.return_inverse ? inverse : null,
    args.return_counts ? counts : null,
  ];
}

const off = withDefault(bool, false);
const returned = { return_inverse: off, return_counts: off };
const uniqueDtypes = ({ self }: { self: Tensor }) => [self.dtype, "int64", "int64"] as const;

export const unique = defineOp({
  name: "aten._unique2.default",
  args: { self: tensor, sorted: ignored, ...returned },
  dtype: uniqueDtypes,
  lower: (args, p) => distinct({ ...args, dim: null }, true, p),
});

export const uniqueDim = defineOp({
  name: "aten.unique_dim.default",
  args: { self: tensor, dim: int, sorted: ignored, ...returned },
  dtype: uniqueDtypes,
  lower: (args, p) => distinct(args, true, p),
});

export const uniqueConsecutive = defineOp({
  name: "aten.unique_consecutive.default",
  args: { self: tensor, ...returned, dim: optional(int) },
  dtype: uniqueDtypes,
  lower: (args, p) => distinct(args, false, p),
});
