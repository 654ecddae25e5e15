import type { Dtype, FloatDtype } from "../../../kernels/dtype";
import { floatFormats } from "../../../kernels/float-format";
import {
  denseLayout,
  elementCount,
  isContiguous,
  type Layout,
  type Shape,
} from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { drawBools, drawDropoutMask } from "../../random/bernoulli";
import { cpuSampler } from "../../random/cpu-sampler";
import { cudaSampler } from "../../random/cuda-sampler";
import type { Request, Sampler } from "../../random/sampler";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { allDims, expand, formatShape, permute } from "../lowering/views";
import { bool, dtype, float, ints, optional, string, tensor, withDefault } from "../parameters";
import { selfDtype } from "../promotion";

type Distribution = (sampler: Sampler, request: Request) => View;

const drawnDtypes: readonly FloatDtype[] = ["float32", "float64", "float16", "bfloat16"];

function drawnDtype(wanted: Dtype): FloatDtype {
  const found = drawnDtypes.find((name) => name === wanted);
  if (found) return found;
  throw new Misuse(`it cannot draw ${wanted}: use one of ${drawnDtypes.join(", ")}`);
}

function uniformOver(from: number, to: number): Distribution {
  if (!(from <= to)) throw new Misuse(`from (${from}) must not be greater than to (${to})`);
  return (sampler, request) => {
    if (!(Math.max(-from, to, to - from) <= floatFormats[request.dtype].max)) {
      throw new Misuse(`[${from}, ${to}) does not fit in ${request.dtype}: use a wider dtype`);
    }
    return sampler.uniform(request, { from, to });
  };
}

function normalWith(mean: number, std: number): Distribution {
  if (!(std >= 0)) throw new Misuse(`std must be zero or more, not ${std}`);
  return (sampler, request) => sampler.normal(request, { mean, std });
}

/** The dimensions, outermost in memory first. Those with no order of their own keep their place. */
function memoryOrder(layout: Layout): number[] {
  const isOrdered = (dim: number) => layout.shape[dim] > 1 && layout.strides[dim] !== 0;
  const sorted = allDims(layout)
    .filter(isOrdered)
    .toSorted((a, b) => layout.strides[b] - layout.strides[a]);
  let next = 0;
  return allDims(layout).map((dim) => (isOrdered(dim) ? sorted[next++] : dim));
}

function inverse(order: readonly number[]): number[] {
  return order.map((_, dim) => order.indexOf(dim));
}

/** PyTorch fills a tensor in the order of its memory, so the numbers depend on the layout. */
function fill(target: Layout, distribution: Distribution, p: Builder): View {
  const count = elementCount(target.shape);
  const request = { count, dtype: drawnDtype(p.dtype), contiguous: isContiguous(target) };
  const { stream } = p.generator();
  if (count === 0) return expand(p.toFloat(0), target.shape);
  const sampler = stream.algorithm === "philox" ? cudaSampler(stream, p) : cpuSampler(stream, p);
  const order = memoryOrder(target);
  const drawn = p.reshape(distribution(sampler, request), permute(target, order).shape);
  return permute(drawn, inverse(order));
}

function layoutOfSize(shape: Shape): Layout {
  if (shape.every((size) => size >= 0)) return denseLayout(shape);
  throw new Misuse(`the shape ${formatShape(shape)} has a negative size`);
}

/** The layout that `empty_like` gives. */
function layoutLike(source: Layout, memoryFormat: string): Layout {
  const dims = allDims(source);
  const order =
    memoryFormat === "preserve_format"
      ? memoryOrder(source)
      : memoryFormat.startsWith("channels_last") && dims.length > 2
        ? [0, ...dims.slice(2), 1]
        : dims;
  return permute(denseLayout(order.map((dim) => source.shape[dim])), inverse(order));
}

/** `rand` and `rand_like`, and the same two for `randn`. */
function standardFamily(name: string, distribution: Distribution) {
  return [
    defineOp({
      name: `aten.${name}.default`,
      aliases: [`aten.${name}.generator`],
      args: { size: ints, dtype: optional(dtype) },
      dtype: (args, { defaultFloat }) => args.dtype ?? defaultFloat,
      lower: ({ size }, p) => fill(layoutOfSize(size), distribution, p),
    }),
    defineOp({
      name: `aten.${name}_like.default`,
      aliases: [`aten.${name}_like.generator`],
      args: {
        self: tensor,
        dtype: optional(dtype),
        memory_format: withDefault(string, "preserve_format"),
      },
      dtype: (args) => args.dtype ?? args.self.dtype,
      lower: ({ self, memory_format }, p) =>
        fill(layoutLike(self.argument, memory_format), distribution, p),
    }),
  ];
}

export const rand = standardFamily("rand", uniformOver(0, 1));
export const randn = standardFamily("randn", normalWith(0, 1));

export const uniform = defineOp({
  name: "aten.uniform.default",
  inPlace: true,
  args: { self: tensor, from: withDefault(float, 0), to: withDefault(float, 1) },
  dtype: selfDtype,
  lower: ({ self, from, to }, p) => fill(self.argument, uniformOver(from, to), p),
});

export const normal = defineOp({
  name: "aten.normal_functional.default",
  inPlace: true,
  args: { self: tensor, mean: withDefault(float, 0), std: withDefault(float, 1) },
  dtype: selfDtype,
  lower: ({ self, mean, std }, p) => fill(self.argument, normalWith(mean, std), p),
});

export const normalOfSize = defineOp({
  name: "aten.normal.float_float",
  args: { mean: float, std: float, size: ints, dtype: optional(dtype) },
  dtype: (args, { defaultFloat }) => args.dtype ?? defaultFloat,
  lower: ({ mean, std, size }, p) => fill(layoutOfSize(size), normalWith(mean, std), p),
});

/** Bools in the order of the tensor's memory. `draw` gets their count, which is at least one. */
function fillBools(target: Layout, draw: (count: number) => View, p: Builder): View {
  const count = elementCount(target.shape);
  if (count === 0) return expand(p.cast(false, "bool"), target.shape);
  const order = memoryOrder(target);
  return permute(p.reshape(draw(count), permute(target, order).shape), inverse(order));
}

function checkedChance(chance: number): number {
  if (chance >= 0 && chance <= 1) return chance;
  throw new Misuse(`p must be from 0 to 1, not ${chance}`);
}

export const bernoulli = defineOp({
  name: "aten.bernoulli.p",
  inPlace: ["aten.bernoulli_.float"],
  args: { self: tensor, p: withDefault(float, 0.5) },
  dtype: selfDtype,
  lower({ self, p: chance }, p) {
    checkedChance(chance);
    const { stream } = p.generator();
    return fillBools(self.argument, (count) => drawBools(stream, count, chance, p), p);
  },
});

export const dropout = defineOp({
  name: "aten.native_dropout.default",
  args: { input: tensor, p: float, train: withDefault(bool, true) },
  dtype: ({ input }) => [drawnDtype(input.dtype), "bool"],
  lower({ input, p: dropped, train }, p) {
    const kept = 1 - checkedChance(dropped);
    if (!train) return [input, expand(p.cast(true, "bool"), input.shape)];
    const { stream } = p.generator();
    const draw = (count: number) =>
      stream.algorithm === "philox"
        ? drawDropoutMask(stream, count, kept, p)
        : drawBools(stream, count, kept, p);
    const mask = fillBools(input.argument, draw, p);
    return [p.mul(p.mul(input, p.toFloat(mask)), kept === 0 ? 0 : 1 / kept), mask];
  },
});
