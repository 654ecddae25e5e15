/** Gathering and scattering along one dimension, by element or by slice. */
import { isFloat } from "../../../kernels/dtype";
import { elementCount, sameShape, type Shape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import {
  assignAt,
  atLeast1d,
  checkedIndex,
  positionsAlong,
  slicePositions,
  zerosOf,
} from "../lowering/positions";
import { expand, formatShape, wrapDim } from "../lowering/views";
import { bool, int, operand, optional, scalar, string, tensor, withDefault } from "../parameters";
import { selfDtype, sharedDtype } from "../promotion";
import type { Tensor } from "../tensor";

const along = { self: tensor, dim: int, index: tensor };

interface Along {
  self: Tensor;
  dim: number;
  index: Tensor;
}

/** `freeDim` is the one dimension in which the index may be the longer. */
function checkWithin(index: Shape, name: string, shape: Shape, freeDim?: number): void {
  const fits = index.every((size, dim) => dim === freeDim || size <= shape[dim]);
  if (fits && index.length === shape.length) return;
  throw new Misuse(
    `index ${formatShape(index)} must have as many dimensions as ${name} ${formatShape(shape)}, ` +
      `and be no larger${freeDim === undefined ? "" : ` except in dimension ${freeDim}`}`,
  );
}

/** In the shape of the index. */
function elementPositions({ self, dim: at, index }: Along, p: Builder): View {
  const { shape } = atLeast1d(self);
  const dim = wrapDim(at, shape.length);
  if (elementCount(index.shape) === 0) return zerosOf(index.shape, p);
  const picks = atLeast1d(index);
  checkWithin(picks.shape, "self", shape, dim);
  const checked = checkedIndex(picks, shape[dim], "refused", p);
  return p.reshape(positionsAlong(shape, dim, checked, p), index.shape);
}

/** The corner of `src` that the index covers. */
function coveredBy(index: Tensor, src: Tensor, p: Builder): View {
  if (elementCount(index.shape) === 0) return expand(p.cast(0, src.dtype), index.shape);
  const [{ shape }, source] = [atLeast1d(index), atLeast1d(src)];
  checkWithin(shape, "src", source.shape);
  return p.reshape({ ...source, shape }, index.shape);
}

export const gather = defineOp({
  name: "aten.gather.default",
  out: ["aten.gather.out"],
  args: along,
  dtype: selfDtype,
  lower: (args, p) => p.take(args.self, elementPositions(args, p)),
});

function chosen<T>(reduce: string, choices: Record<string, T>): T {
  if (Object.hasOwn(choices, reduce)) return choices[reduce];
  throw new Misuse(`reduce must be one of ${Object.keys(choices).join(", ")}, not "${reduce}"`);
}

function scattered(args: Along & { reduce: string | null }, values: View, p: Builder): View {
  const positions = elementPositions(args, p);
  if (args.reduce === null) return assignAt(args.self, positions, values, p);
  const fn = chosen(args.reduce, { add: "sum", multiply: "prod" } as const);
  return p.put(fn, args.self, positions, values);
}

const srcDtype = ({ self, src }: { self: Tensor; src: Tensor }) => sharedDtype({ self, src });

export const scatter = defineOp({
  name: "aten.scatter.src",
  aliases: ["aten.scatter.reduce"],
  inPlace: true,
  out: ["aten.scatter.src_out", "aten.scatter.reduce_out"],
  args: { ...along, src: tensor, reduce: optional(string) },
  dtype: srcDtype,
  lower: (args, p) => scattered(args, coveredBy(args.index, args.src, p), p),
});

export const scatterValue = defineOp({
  name: "aten.scatter.value",
  aliases: ["aten.scatter.value_reduce"],
  inPlace: true,
  out: ["aten.scatter.value_out", "aten.scatter.value_reduce_out"],
  args: { ...along, value: scalar, reduce: optional(string) },
  dtype: selfDtype,
  lower: (args, p) => scattered(args, p.convert(args.value, p.dtype), p),
});

export const scatterAdd = defineOp({
  name: "aten.scatter_add.default",
  inPlace: true,
  out: ["aten.scatter_add.out"],
  args: { ...along, src: tensor },
  dtype: srcDtype,
  lower: (args, p) => scattered({ ...args, reduce: "add" }, coveredBy(args.index, args.src, p), p),
});

const reduceOptions = { reduce: string, include_self: withDefault(bool, true) };
const combiners = { sum: "sum", mean: "sum", prod: "prod", amax: "max", amin: "min" } as const;

function reducedInto(
  { self, reduce, include_self }: { self: Tensor; reduce: string; include_self: boolean },
  positions: View,
  values: View,
  p: Builder,
): View {
  const fn = chosen(reduce, combiners);
  // Any one of its own terms is a neutral start for an extreme.
  const start = fn === "sum" || fn === "prod" ? p.cast(fn === "sum" ? 0 : 1, p.dtype) : values;
  const base = include_self ? self : p.put("assign", self, positions, start);
  const combined = p.put(fn, base, positions, values);
  if (reduce !== "mean") return combined;

  const hits = p.put("sum", zerosOf(self.shape, p), positions, p.cast(1, "int32"));
  const count = include_self ? p.add(hits, 1) : p.maximum(hits, 1);
  if (isFloat(p.dtype)) return p.div(combined, count);
  const total = p.convert(combined, p.dtype);
  return p.sub(p.div(total, count), p.lt(p.rem(total, count), 0));
}

export const scatterReduce = defineOp({
  name: "aten.scatter_reduce.two",
  inPlace: true,
  out: ["aten.scatter_reduce.two_out"],
  args: { ...along, src: tensor, ...reduceOptions },
  dtype: srcDtype,
  lower: (args, p) =>
    reducedInto(args, elementPositions(args, p), coveredBy(args.index, args.src, p), p),
});

function listedSlices(args: Along, p: Builder, negatives: "from the end" | "refused" = "refused") {
  const { self, index } = args;
  if (index.shape.length > 1) {
    throw new Misuse(
      `index must be 1-d, but has the shape ${formatShape(index.shape)}: flatten it`,
    );
  }
  const { shape } = atLeast1d(self);
  const dim = wrapDim(args.dim, shape.length);
  return slicePositions(shape, dim, checkedIndex(atLeast1d(index), shape[dim], negatives, p), p);
}

function slicesOf(source: Tensor, positions: View): View {
  const slices = atLeast1d(source);
  if (sameShape(slices.shape, positions.shape)) return slices;
  throw new Misuse(
    `source has the shape ${formatShape(source.shape)}, but the index picks ` +
      `${formatShape(positions.shape)}: pass one slice for each index`,
  );
}

function sourceDtype({ self, source }: { self: Tensor; source: Tensor }) {
  return sharedDtype({ self, source });
}

export const indexSelect = defineOp({
  name: "aten.index_select.default",
  out: ["aten.index_select.out"],
  args: along,
  dtype: selfDtype,
  lower(args, p) {
    const slices = p.take(args.self, listedSlices(args, p));
    return args.self.shape.length === 0 ? p.reshape(slices, []) : slices;
  },
});

export const indexAdd = defineOp({
  name: "aten.index_add.default",
  inPlace: true,
  out: ["aten.index_add.out"],
  args: { ...along, source: tensor, alpha: withDefault(scalar, 1n) },
  dtype: sourceDtype,
  lower(args, p) {
    const positions = listedSlices(args, p);
    const slices = slicesOf(args.source, positions);
    const terms = Number(args.alpha) === 1 ? slices : p.mul(slices, p.promote(args.alpha, p.dtype));
    return p.put("sum", args.self, positions, terms);
  },
});

export const indexReduce = defineOp({
  name: "aten.index_reduce.default",
  inPlace: true,
  out: ["aten.index_reduce.out"],
  args: { ...along, source: tensor, ...reduceOptions },
  dtype: sourceDtype,
  lower(args, p) {
    const positions = listedSlices(args, p);
    return reducedInto(args, positions, slicesOf(args.source, positions), p);
  },
});

export const indexCopy = defineOp({
  name: "aten.index_copy.default",
  inPlace: true,
  out: ["aten.index_copy.out"],
  args: { ...along, source: tensor },
  dtype: sourceDtype,
  lower(args, p) {
    const positions = listedSlices(args, p);
    return assignAt(args.self, positions, slicesOf(args.source, positions), p);
  },
});

export const indexFill = defineOp({
  name: "aten.index_fill.int_Scalar",
  aliases: ["aten.index_fill.int_Tensor"],
  inPlace: true,
  args: { ...along, value: operand },
  dtype: selfDtype,
  lower(args, p) {
    const value = p.reshape(p.convert(args.value, p.dtype), []);
    return p.put("assign", args.self, listedSlices(args, p, "from the end"), value);
  },
});
