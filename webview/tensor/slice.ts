/** Ranges of indices, and a slice as NumPy writes it. */
import type { Range, Slice } from "../../engine/protocol";

export function wholeRange(size: number): Range {
  return { start: 0, step: 1, count: size };
}

export function indexAt({ start, step }: Range, position: number): number {
  return start + position * step;
}

/** Where `index` is in the range, or null if the range skips it. */
export function positionOf({ start, step, count }: Range, index: number): number | null {
  const position = (index - start) / step;
  return Number.isInteger(position) && position >= 0 && position < count
    ? Math.abs(position)
    : null;
}

export function sliceText({ ranges, dropped }: Slice, shape: readonly number[]): string {
  const parts = ranges.map((range, dimension) =>
    dropped.includes(dimension) ? String(range.start) : rangeText(range, shape[dimension]),
  );
  return parts.join(", ");
}

function rangeText(range: Range, size: number): string {
  const { start, step, count } = range;
  const next = indexAt(range, count);
  const from = start === (step > 0 ? 0 : size - 1) ? "" : start;
  const to = next < 0 || next >= size ? "" : indexAt(range, count - 1) + Math.sign(step);
  return step === 1 ? `${from}:${to}` : `${from}:${to}:${step}`;
}
