/** Logarithmic axes whose ends and ticks are whole powers of ten. */

export interface LogAxis {
  /** Exponents of ten, from the low end to the high one. */
  ticks: number[];
  /** From 0 at the low end to 1 at the high one. */
  shareOf(value: number): number;
}

/** Covers the positive, finite values with at most `mostTicks` evenly spaced ticks, at least 2. */
export function logAxis(values: readonly number[], mostTicks: number): LogAxis {
  const logs = values.filter((value) => value > 0 && value < Infinity).map(Math.log10);
  const low = logs.length > 0 ? Math.floor(Math.min(...logs)) : -1;
  const decades = Math.max(Math.ceil(Math.max(...logs)) - low, 1);
  const step = Math.ceil(decades / (Math.max(mostTicks, 2) - 1));
  const steps = Math.ceil(decades / step);
  return {
    ticks: Array.from({ length: steps + 1 }, (_, tick) => low + tick * step),
    shareOf: (value) => Math.min(Math.max((Math.log10(value) - low) / (steps * step), 0), 1),
  };
}

export function tickText(exponent: number): string {
  return Math.abs(exponent) <= 2 ? String(Number(`1e${exponent}`)) : `1e${exponent}`;
}
