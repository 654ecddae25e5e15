/** Random whole numbers, as PyTorch draws them: a word, or two joined, modulo the span. */
import { type Dtype, dtypes } from "../../kernels/dtype";
import type { View } from "../../kernels/primitives";
import { Misuse, NotSupported } from "../ops/call";
import type { Primitives } from "../ops/lowering/builder";
import { select } from "../ops/lowering/views";
import { int, type Parameter } from "../ops/parameters";
import { drawPhilox, type Words } from "./philox";
import type { Stream } from "./source";

/** From this span on, one word would favour the low numbers too much. */
export const WIDE_SPAN = 2n ** 28n;

const SIGNIFICANT_BITS: Partial<Record<Dtype, bigint>> = {
  bfloat16: 8n,
  float16: 11n,
  float32: 24n,
  float64: 53n,
};

/** An `int` with all its 64 bits. */
export const wholeNumber: Parameter<bigint> = {
  parse: (given, name) => (typeof given === "bigint" ? given : BigInt(int.parse(given, name))),
};

/** The least and the greatest of the unbroken run of whole numbers that a dtype holds. */
export function exactIntegers(dtype: Dtype): [bigint, bigint] {
  if (dtype === "bool") return [0n, 1n];
  const significant = SIGNIFICANT_BITS[dtype];
  if (significant) return [-(2n ** significant), 2n ** significant];
  if (dtype.startsWith("float")) throw new NotSupported("dtype", `It cannot draw ${dtype}.`);
  const size = 2n ** BigInt(8 * dtypes[dtype].bytes);
  return dtype.startsWith("u") ? [0n, size - 1n] : [-size / 2n, size / 2n - 1n];
}

export function checkedSpan(low: bigint, high: bigint, dtype: Dtype): bigint {
  if (low >= high) throw new Misuse(`low (${low}) must be less than high (${high})`);
  const [least, greatest] = exactIntegers(dtype);
  if (low >= least && high - 1n <= greatest && high - low < 2n ** 64n) return high - low;
  throw new Misuse(
    `${dtype} holds the whole numbers from ${least} to ${greatest}, not all of ` +
      `[${low}, ${high}): use a wider dtype or a smaller range`,
  );
}

export function joinWords(high: View, low: View, p: Primitives): View {
  return p.or(p.shl(p.cast(high, "uint64"), 32), p.cast(low, "uint64"));
}

/** Unsigned offsets from `low`, as 64-bit integers. */
export function offsetBy(offsets: View, low: bigint, p: Primitives): View {
  return p.add(p.cast(offsets, low < 0n ? "int64" : "uint64"), low);
}

/** `count` unsigned numbers below `span`, at least one. A wide one takes two words. */
export function drawBelow(
  stream: Stream,
  { count, span, isWide }: { count: number; span: bigint; isWide: boolean },
  p: Primitives,
): View {
  if (stream.algorithm === "philox") {
    const transform = ([a, b, c, d]: Words) =>
      isWide ? [joinWords(a, b, p), joinWords(c, d, p)] : [a, b, c, d];
    return p.rem(drawPhilox(stream, { count, perCall: isWide ? 2 : 4 }, transform, p), span);
  }
  const perValue = isWide ? 2 : 1;
  const drawn = new Uint32Array(count * perValue).map(() => stream.twister.nextWord());
  const words = p.data("uint32", [count, perValue], new Uint8Array(drawn.buffer));
  const first = select(words, 1, 0);
  return p.rem(isWide ? joinWords(first, select(words, 1, 1), p) : first, span);
}
