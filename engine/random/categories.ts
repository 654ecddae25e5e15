/** `multinomial`, as PyTorch draws it on each device. Weights are [rows, categories]. */
import type { View } from "../../kernels/primitives";
import { type Floats, uniforms } from "../../kernels/random/cpu-distributions";
import type { Primitives } from "../ops/lowering/builder";
import { takeAlong, zerosOf } from "../ops/lowering/positions";
import { narrow } from "../ops/lowering/views";
import { drawUnits, unitSingle } from "./cuda-sampler";
import { firstCallOfThreads } from "./philox";
import type { Stream } from "./source";

const UNIT = { from: 0, to: 1 };
const SAMPLES_PER_BLOCK = 128;

function entered(doubles: Floats, p: Primitives): View {
  const values = p.float === "float64" ? doubles : Float32Array.from(doubles);
  return p.data(p.float, [values.length], new Uint8Array(values.buffer));
}

/** Exponentials of rate 1, all above zero. */
export function drawExponentials(stream: Stream, count: number, p: Primitives): View {
  if (stream.algorithm === "mt19937") {
    const units = uniforms(stream.twister, count, "float64", UNIT);
    return entered(
      units.map((unit) => -Math.log1p(-unit)),
      p,
    );
  }
  const least = p.float === "float64" ? 2 ** -53 : 2 ** -24;
  const units = drawUnits(stream, count, p.float === "float64", p);
  return p.maximum(p.neg(p.log(units)), p.toFloat(least));
}

function unitsOfSamples(stream: Stream, rows: number, samples: number, p: Primitives): View {
  if (stream.algorithm === "mt19937") {
    const units = uniforms(stream.twister, rows * samples, "float64", UNIT);
    return p.reshape(entered(units, p), [rows, samples]);
  }
  const perRow = SAMPLES_PER_BLOCK * Math.ceil(samples / SAMPLES_PER_BLOCK);
  const [word] = firstCallOfThreads(stream, rows * perRow, p);
  stream.offset += 4;
  return narrow(p.reshape(unitSingle(word, p), [rows, perRow]), 1, 0, samples);
}

/** For each sample, the first category whose running share reaches a uniform number. */
export function drawWithReplacement(
  stream: Stream,
  weights: View,
  samples: number,
  p: Primitives,
): View {
  const [rows, categories] = weights.shape;
  // A sum in blocks may round upwards at a weight of zero, which must never be picked.
  const sums = p.scan("max", p.where(p.gt(weights, 0), p.scan("sum", weights, 1), 0), 1);
  const shares = p.div(sums, narrow(sums, 1, categories - 1, 1));
  const units = unitsOfSamples(stream, rows, samples, p);
  let low = zerosOf([rows, samples], p);
  let high: View = p.cast(categories - 1, "int32");
  for (let remaining = categories - 1; remaining > 0; remaining >>= 1) {
    const middle = p.add(low, p.shr(p.sub(high, low), 1));
    const isShort = p.and(p.lt(takeAlong(shares, 1, middle, p), units), p.lt(low, high));
    low = p.where(isShort, p.add(middle, 1), low);
    high = p.where(isShort, high, middle);
  }
  return low;
}
