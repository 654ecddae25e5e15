/** The horizontal axis of the histogram, in powers of two. */
import type { Figures } from "../../engine/protocol";

/** A limit further than this from the data lies beyond a break. Float16 is always to scale. */
const REACH = 40;
const MIN_SPAN = 8;
/** The share of the width that lies beyond a break. */
const BEYOND_BREAK = 0.09;

export interface ExponentAxis {
  /** The part that is to scale. */
  low: number;
  high: number;
  /** Where the scale is broken, as shares of the width. */
  breaks: number[];
  /** Shares of the width. Values underflow to 0 left of the first, and overflow right of the last. */
  limits: { subnormal: number; normal: number; max: number } | null;
  shareOf(exponent: number): number;
}

export function exponentAxis(
  { lowest, counts }: Figures["exponents"],
  limits: Figures["limits"],
): ExponentAxis {
  let [low, high] = [lowest, lowest + counts.length];
  const powers = limits && {
    subnormal: Math.log2(limits.subnormal),
    normal: Math.log2(limits.normal),
    max: Math.log2(limits.max),
  };
  const breaksLow = powers !== null && low - powers.normal > REACH;
  const breaksHigh = powers !== null && powers.max - high > REACH;
  if (powers && !breaksLow) low = Math.min(low, powers.subnormal);
  if (powers && !breaksHigh) high = Math.max(high, Math.ceil(powers.max));
  const padding = Math.ceil(Math.max((MIN_SPAN - (high - low)) / 2, (high - low) / 16));
  [low, high] = [low - padding, high + padding];

  const [start, end] = [breaksLow ? BEYOND_BREAK : 0, breaksHigh ? 1 - BEYOND_BREAK : 1];
  const shareOf = (exponent: number) => start + ((exponent - low) / (high - low)) * (end - start);
  return {
    low,
    high,
    breaks: [...(breaksLow ? [start] : []), ...(breaksHigh ? [end] : [])],
    limits: powers && {
      subnormal: breaksLow ? 0.25 * start : shareOf(powers.subnormal),
      normal: breaksLow ? 0.6 * start : shareOf(powers.normal),
      max: breaksHigh ? 1 - 0.6 * BEYOND_BREAK : shareOf(powers.max),
    },
    shareOf,
  };
}

/** At most `most` exponents, a power of two apart, clear of both ends. */
export function exponentTicks({ low, high }: ExponentAxis, most: number): number[] {
  const step = 2 ** Math.max(Math.ceil(Math.log2((high - low) / most)), 0);
  const margin = (high - low) / 20;
  const ticks = [];
  for (let tick = Math.ceil((low + margin) / step) * step; tick <= high - margin; tick += step) {
    ticks.push(tick + 0);
  }
  return ticks;
}
