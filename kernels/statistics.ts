import { type Dtype, dtypes, isFloat } from "./dtype";
import { type Element, type Elements, holdsBigInts, storedElements } from "./elements";
import { decodeTable, floatFormats } from "./float-format";

/** From `min` on, the fields describe the finite values, and are null where there are too few. */
export interface Statistics {
  count: number;
  nanCount: number;
  positiveInfinityCount: number;
  negativeInfinityCount: number;
  zeroCount: number;
  subnormalCount: number;
  min: Element | null;
  max: Element | null;
  /** The least magnitude that is not zero. */
  leastMagnitude: number | null;
  mean: number | null;
  /** As PyTorch's `std`: divided by n - 1, so it takes two values. */
  std: number | null;
}

/** Every dtype passes through this block, so that one monomorphic loop serves them all. */
const block = new Float64Array(2048);

/** Fills the start of `block` with the values from `start` on. */
type Loader = (start: number, length: number) => void;

class Tally {
  nans = 0;
  positiveInfinities = 0;
  negativeInfinities = 0;
  zeros = 0;
  belowNormal = 0;
  finite = 0;
  min = Infinity;
  max = -Infinity;
  least = Infinity;
  mean = 0;
  /** The sum of squared distances from the mean. */
  spread = 0;

  addBlock(values: Float64Array, length: number, leastNormal: number): void {
    let first = 0;
    while (first < length - 1 && !Number.isFinite(values[first])) first++;
    // Measuring from one of the values keeps a large mean from swamping the spread.
    const origin = values[first];
    let { min, max, least } = this;
    let zeros = 0;
    let belowNormal = 0;
    let finite = length;
    let sum = 0;
    let squares = 0;
    for (let i = 0; i < length; i++) {
      const value = values[i];
      const magnitude = Math.abs(value);
      if (!(magnitude < Infinity)) {
        finite--;
        if (value > 0) this.positiveInfinities++;
        else if (value < 0) this.negativeInfinities++;
        else this.nans++;
        continue;
      }
      // No branch depends on a zero: after a ReLU it would be mispredicted half the time.
      const isZero = +(magnitude === 0);
      zeros += isZero;
      belowNormal += +(magnitude < leastNormal);
      if (+(magnitude < least) > isZero) least = magnitude;
      if (value < min) min = value;
      if (value > max) max = value;
      const distance = value - origin;
      sum += distance;
      squares += distance * distance;
    }
    this.min = min;
    this.max = max;
    this.least = least;
    this.zeros += zeros;
    this.belowNormal += belowNormal;
    if (finite === 0) return;
    const shift = origin - this.mean + sum / finite;
    const share = finite / (this.finite + finite);
    this.spread +=
      Math.max(squares - (sum * sum) / finite, 0) + shift * shift * this.finite * share;
    this.mean += shift * share;
    this.finite += finite;
  }
}

function tallyOf(count: number, load: Loader, leastNormal = 0): Tally {
  const tally = new Tally();
  for (let start = 0; start < count; start += block.length) {
    const length = Math.min(block.length, count - start);
    load(start, length);
    tally.addBlock(block, length, leastNormal);
  }
  return tally;
}

function loadThroughTable(table: Float32Array, patterns: Uint8Array | Uint16Array): void {
  for (let i = 0; i < patterns.length; i++) block[i] = table[patterns[i]];
}

function loaderOf(dtype: Dtype, stored: Elements): Loader {
  if (holdsBigInts(dtype)) {
    const words = new Int32Array(stored.buffer, stored.byteOffset, stored.length * 2);
    const { signed } = dtypes[dtype];
    return (start, length) => {
      for (let i = 0; i < length; i++) {
        const high = words[2 * (start + i) + 1];
        block[i] = (signed ? high : high >>> 0) * 2 ** 32 + (words[2 * (start + i)] >>> 0);
      }
    };
  }
  if (isFloat(dtype) && dtypes[dtype].bytes < 4) {
    const table = decodeTable(floatFormats[dtype]);
    const patterns = stored as Uint8Array | Uint16Array;
    return (start, length) => loadThroughTable(table, patterns.subarray(start, start + length));
  }
  return (start, length) => block.set((stored as Float64Array).subarray(start, start + length));
}

function standardDeviation({ spread, finite }: Tally): number | null {
  return finite > 1 ? Math.sqrt(spread / (finite - 1)) : null;
}

/** A second pass, for integers that float64 cannot tell apart. */
function exactIntegerFields(values: BigInt64Array): Partial<Statistics> {
  const origin = values[0];
  let min = origin;
  let max = origin;
  const distances = tallyOf(values.length, (start, length) => {
    for (let i = 0; i < length; i++) {
      const value = values[start + i];
      if (value < min) min = value;
      if (value > max) max = value;
      block[i] = Number(value - origin);
    }
  });
  return { min, max, std: standardDeviation(distances) };
}

/** A second pass, for float64 values whose squares overflow or underflow. */
function rescaledFields(values: Float64Array, greatest: number): Partial<Statistics> {
  const scale = greatest > 1 ? 2 ** -600 : 2 ** 600;
  const scaled = tallyOf(values.length, (start, length) => {
    for (let i = 0; i < length; i++) block[i] = values[start + i] * scale;
  });
  const std = standardDeviation(scaled);
  return { mean: scaled.mean / scale, std: std === null ? null : std / scale };
}

export function computeStatistics(dtype: Dtype, denseBytes: Uint8Array): Statistics {
  const stored = storedElements(dtype, denseBytes);
  const leastNormal = isFloat(dtype) ? 2 ** floatFormats[dtype].minExponent : 1;
  const tally = tallyOf(stored.length, loaderOf(dtype, stored), leastNormal);
  const hasFinite = tally.finite > 0;
  const statistics: Statistics = {
    count: stored.length,
    nanCount: tally.nans,
    positiveInfinityCount: tally.positiveInfinities,
    negativeInfinityCount: tally.negativeInfinities,
    zeroCount: tally.zeros,
    subnormalCount: tally.belowNormal - tally.zeros,
    min: hasFinite ? tally.min : null,
    max: hasFinite ? tally.max : null,
    leastMagnitude: tally.least < Infinity ? tally.least : null,
    mean: hasFinite ? tally.mean : null,
    std: standardDeviation(tally),
  };
  if (!hasFinite) return statistics;
  const greatest = Math.max(-tally.min, tally.max);
  if (holdsBigInts(dtype)) {
    if (Number.isSafeInteger(greatest)) {
      return { ...statistics, min: BigInt(tally.min), max: BigInt(tally.max) };
    }
    return { ...statistics, ...exactIntegerFields(stored as BigInt64Array) };
  }
  if (greatest > 2 ** 400 || (greatest > 0 && greatest < 2 ** -400)) {
    return { ...statistics, ...rescaledFields(stored as Float64Array, greatest) };
  }
  return statistics;
}

export function nonFiniteCount(statistics: Statistics): number {
  return statistics.nanCount + statistics.positiveInfinityCount + statistics.negativeInfinityCount;
}

function extreme<T extends Element>(a: T | null, b: T | null, which: "least" | "greatest") {
  if (a === null || b === null) return a ?? b;
  return a < b === (which === "least") ? a : b;
}

function mergedMoments(a: Statistics, b: Statistics): Pick<Statistics, "mean" | "std"> {
  if (a.mean === null) return { mean: b.mean, std: b.std };
  if (b.mean === null) return { mean: a.mean, std: a.std };
  const [countA, countB] = [a, b].map((part) => part.count - nonFiniteCount(part));
  const count = countA + countB;
  const mean = a.mean * (countA / count) + b.mean * (countB / count);
  const weight = (share: number) => Math.sqrt(share / (count - 1));
  // `hypot` takes the root of the summed squares without overflowing.
  const std = Math.hypot(
    (a.std ?? 0) * weight(countA - 1),
    (b.std ?? 0) * weight(countB - 1),
    (a.mean - b.mean) * weight((countA * countB) / count),
  );
  return { mean, std };
}

/** The statistics of two parts together. `std` is no finer than float64 holds the parts' means. */
export function mergeStatistics(a: Statistics, b: Statistics): Statistics {
  return {
    count: a.count + b.count,
    nanCount: a.nanCount + b.nanCount,
    positiveInfinityCount: a.positiveInfinityCount + b.positiveInfinityCount,
    negativeInfinityCount: a.negativeInfinityCount + b.negativeInfinityCount,
    zeroCount: a.zeroCount + b.zeroCount,
    subnormalCount: a.subnormalCount + b.subnormalCount,
    min: extreme(a.min, b.min, "least"),
    max: extreme(a.max, b.max, "greatest"),
    leastMagnitude: extreme(a.leastMagnitude, b.leastMagnitude, "least"),
    ...mergedMoments(a, b),
  };
}
