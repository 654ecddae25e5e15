import { floatFormats } from "../../../kernels/float-format";
import { isContiguous, type Layout } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { drawBools, drawDropoutMask } from "../../random/bernoulli";
import { cpuSampler } from "../../random/cpu-sampler";
import { cudaSampler } from "../../random/cuda-sampler";
import { drawnDtype, inMemoryOrder, layoutLike, layoutOfSize } from "../../random/filling";
import type { Request, Sampler } from "../../random/sampler";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { expand } from "../lowering/views";
import { bool, dtype, float, ints, optional, string, tensor, withDefault } from "../parameters";
import { selfDtype } from "../promotion";

type Distribution = (sampler: Sampler, request: Request) => View;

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

function fill(target: Layout, distribution: Distribution, p: Builder): View {
  const request = { dtype: drawnDtype(p.dtype), contiguous: isContiguous(target) };
  const { stream } = p.generator();
  const sampler = stream.algorithm === "philox" ? cudaSampler(stream, p) : cpuSampler(stream, p);
  return inMemoryOrder(target, (count) => distribution(sampler, { count, ...request }), p);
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
    return inMemoryOrder(self.argument, (count) => drawBools(stream, count, chance, p), p);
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
    const mask = inMemoryOrder(input.argument, draw, p);
    return [p.mul(p.mul(input, p.toFloat(mask)), kept === 0 ? 0 : 1 / kept), mask];
  },
});
