/** Random whole numbers, orders and picks. */
import { isFloat } from "../../../kernels/dtype";
import { elementCount, type Layout } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { drawThresholds } from "../../random/bernoulli";
import { drawExponentials, drawWithReplacement } from "../../random/categories";
import { drawnDtype, inMemoryOrder, layoutLike, layoutOfSize } from "../../random/filling";
import {
  checkedSpan,
  drawBelow,
  exactIntegers,
  offsetBy,
  WIDE_SPAN,
  wholeNumber,
} from "../../random/integers";
import { drawPermutation } from "../../random/permutation";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { zerosOf } from "../lowering/positions";
import { expand, formatShape, narrow } from "../lowering/views";
import { bool, dtype, int, ints, optional, tensor, withDefault } from "../parameters";
import { selfDtype } from "../promotion";
import type { Tensor } from "../tensor";

function fillBelow(target: Layout, span: bigint, isWide: boolean, p: Builder): View {
  const { stream } = p.generator();
  return inMemoryOrder(target, (count) => drawBelow(stream, { count, span, isWide }, p), p);
}

function fillBetween(target: Layout, low: bigint, high: bigint, p: Builder): View {
  const span = checkedSpan(low, high, p.dtype);
  return offsetBy(fillBelow(target, span, span >= WIDE_SPAN, p), low, p);
}

export const randint = defineOp({
  name: "aten.randint.low",
  args: { low: wholeNumber, high: wholeNumber, size: ints, dtype: withDefault(dtype, "int64") },
  dtype: (args) => args.dtype,
  lower: ({ low, high, size }, p) => fillBetween(layoutOfSize(size), low, high, p),
});

export const randintLike = defineOp({
  name: "aten.randint_like.low_dtype",
  args: { self: tensor, low: wholeNumber, high: wholeNumber, dtype: optional(dtype) },
  dtype: (args) => args.dtype ?? args.self.dtype,
  lower: ({ self, low, high }, p) =>
    fillBetween(layoutLike(self.argument, "preserve_format"), low, high, p),
});

export const randomBetween = defineOp({
  name: "aten.random.from",
  inPlace: true,
  args: { self: tensor, from: wholeNumber, to: optional(wholeNumber) },
  dtype: selfDtype,
  lower: ({ self, from, to }, p) =>
    fillBetween(self.argument, from, to ?? exactIntegers(p.dtype)[1] + 1n, p),
});

export const randomBelow = defineOp({
  name: "aten.random.to",
  inPlace: true,
  args: { self: tensor, to: wholeNumber },
  dtype: selfDtype,
  lower: ({ self, to }, p) => fillBetween(self.argument, 0n, to, p),
});

export const random = defineOp({
  name: "aten.random.default",
  inPlace: true,
  args: { self: tensor },
  dtype: selfDtype,
  lower({ self }, p) {
    const span = p.dtype === "uint64" ? 2n ** 63n : exactIntegers(p.dtype)[1] + 1n;
    if (span === 2n ** 32n) throw new Misuse("uint32 needs a range: pass from and to");
    return fillBelow(self.argument, span, span > 2n ** 32n, p);
  },
});

export const randperm = defineOp({
  name: "aten.randperm.default",
  args: { n: int, dtype: withDefault(dtype, "int64") },
  dtype: (args) => args.dtype,
  lower({ n }, p) {
    if (n < 0) throw new Misuse(`n must be zero or more, not ${n}`);
    if (n > 0) checkedSpan(0n, BigInt(n), p.dtype);
    return drawPermutation(p.generator().stream, n, p);
  },
});

function fillByChances(target: Layout, chances: Tensor, p: Builder): View {
  const isDouble = drawnDtype(chances.dtype) === "float64";
  const each = expand(p.load(chances), target.shape);
  p.require(p.and(p.ge(each, 0), p.le(each, 1)), "every probability must be from 0 to 1");
  const { stream } = p.generator();
  const units = inMemoryOrder(target, (count) => drawThresholds(stream, count, isDouble, p), p);
  // The CPU's numbers lie in [0, 1), and CUDA's in (0, 1].
  const thresholds = p.toFloat(units);
  return stream.algorithm === "philox" ? p.le(thresholds, each) : p.lt(thresholds, each);
}

export const bernoulli = defineOp({
  name: "aten.bernoulli.default",
  args: { self: tensor },
  dtype: selfDtype,
  lower: ({ self }, p) => fillByChances(layoutOfSize(self.shape), self, p),
});

export const bernoulliOfChances = defineOp({
  name: "aten.bernoulli.Tensor",
  inPlace: true,
  args: { self: tensor, p: tensor },
  dtype: selfDtype,
  lower: ({ self, p: chances }, p) => fillByChances(self.argument, chances, p),
});

function checkSampling(self: Tensor, samples: number, replacement: boolean): void {
  if (!isFloat(self.dtype)) throw new Misuse(`the weights are ${self.dtype}: cast them to a float`);
  const categories = self.shape.at(-1);
  if (!categories || self.shape.length > 2) {
    throw new Misuse(`the weights must be one or more rows, not ${formatShape(self.shape)}`);
  }
  if (samples < 1) throw new Misuse(`it must draw at least one sample, not ${samples}`);
  if (replacement || samples <= categories) return;
  throw new Misuse(
    `it cannot pick ${samples} of ${categories} categories: pass { replacement: true }`,
  );
}

export const multinomial = defineOp({
  name: "aten.multinomial.default",
  args: { self: tensor, num_samples: int, replacement: withDefault(bool, false) },
  dtype: () => "int64",
  lower({ self, num_samples: samples, replacement }, p) {
    checkSampling(self, samples, replacement);
    const shape = self.shape.with(-1, samples);
    const weights = p.load(self);
    const isValid = p.and(p.ge(weights, 0), p.lt(weights, p.toFloat(Infinity)));
    p.require(isValid, "the weights hold a negative number, an infinity or a NaN");
    p.require(p.gt(p.max(weights, -1), 0), "a row's weights are all zero");
    const { stream } = p.generator();
    if (elementCount(shape) === 0) return zerosOf(shape, p);
    if (replacement && samples > 1) {
      const rows = p.reshape(weights, [-1, self.shape.at(-1)!]);
      return p.reshape(drawWithReplacement(stream, rows, samples, p), shape);
    }
    // A race: each category waits an exponential time, which its weight shortens.
    const layout = layoutLike(self.argument, "preserve_format");
    const waits = inMemoryOrder(layout, (count) => drawExponentials(stream, count, p), p);
    const speeds = p.convert(p.div(weights, p.convert(waits, self.dtype)), self.dtype);
    const last = shape.length - 1;
    const ranked = p.argsort(p.where(p.gt(weights, 0), speeds, -1), last, true);
    return narrow(ranked, last, 0, samples);
  },
});
