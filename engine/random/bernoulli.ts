/** Random bools, as PyTorch draws them for `bernoulli_` and for dropout. */
import type { View } from "../../kernels/primitives";
import { uniforms } from "../../kernels/random/cpu-distributions";
import type { Primitives } from "../ops/lowering/builder";
import { narrow, select } from "../ops/lowering/views";
import { unitSingle } from "./cuda-sampler";
import { drawPhilox, firstCallOfThreads } from "./philox";
import type { Mt19937Stream, PhiloxStream, Stream } from "./source";

/** One float64 uniform for each element, whatever the dtype. */
function onCpu(stream: Mt19937Stream, count: number, chance: number, p: Primitives): View {
  const units = uniforms(stream.twister, count, "float64", { from: 0, to: 1 });
  const flags = Uint32Array.from(units, (unit) => Number(unit < chance));
  return p.ne(p.data("uint32", [count], new Uint8Array(flags.buffer)), 0);
}

const isBelow = (word: View, chance: number, p: Primitives) =>
  p.lt(unitSingle(word, p), Math.fround(chance));

/** `count` bools, at least one, each true with probability `chance`. */
export function drawBools(stream: Stream, count: number, chance: number, p: Primitives): View {
  if (stream.algorithm === "mt19937") return onCpu(stream, count, chance, p);
  const draw = { count, perCall: 4 };
  const units = drawPhilox(stream, draw, (words) => words.map((word) => unitSingle(word, p)), p);
  return p.lt(narrow(units, 0, 0, count), Math.fround(chance));
}

/** Where the count allows, CUDA's dropout gives each call's words to neighbouring elements. */
export function drawDropoutMask(
  stream: PhiloxStream,
  count: number,
  chance: number,
  p: Primitives,
): View {
  const width = [4, 2].find((size) => count % size === 0);
  if (!width) return drawBools(stream, count, chance, p);
  const start = stream.offset;
  const bits = drawPhilox(
    stream,
    { count: count / width, perCall: 1 },
    (words) => {
      const flags = words.slice(0, width).map((word) => p.cast(isBelow(word, chance, p), "uint32"));
      return [flags.reduceRight((packed, flag) => p.add(p.shl(packed, 1), flag))];
    },
    p,
  );
  // The offset advances as if each call gave four elements, even where it gave two.
  const calls = (stream.offset - start) / 4;
  stream.offset = start + 4 * Math.ceil((calls * width) / 4);
  const shifted = p.shr(
    p.reshape(narrow(bits, 0, 0, count / width), [count / width, 1]),
    p.cast(p.iota(width), "uint32"),
  );
  return p.flatten(p.ne(p.and(shifted, 1), 0));
}

/** CUDA reserves ten words for a tensor of probabilities, rounded up to whole calls. */
const THRESHOLD_WORDS = 12;

/** The uniform numbers that a tensor of probabilities is compared with. */
export function drawThresholds(
  stream: Stream,
  count: number,
  isDouble: boolean,
  p: Primitives,
): View {
  if (stream.algorithm === "mt19937") {
    const dtype = isDouble ? "float64" : "float32";
    const units = uniforms(stream.twister, count, dtype, { from: 0, to: 1 });
    return p.data(dtype, [count], new Uint8Array(units.buffer));
  }
  const threads = Math.ceil(count / 4);
  const words = firstCallOfThreads(stream, threads, p);
  stream.offset += THRESHOLD_WORDS;
  const neighbours = p.assemble(
    [threads, 4],
    "uint32",
    0,
    words.map((source, i) => ({ source, place: (whole) => select(whole, 1, i) })),
  );
  return unitSingle(narrow(p.flatten(neighbours), 0, 0, count), p);
}
