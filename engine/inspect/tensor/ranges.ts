/** Ranges come from the panel, so they are checked before anything is read. */
import type { HostTensor } from "../../../kernels/elements";
import { type Layout, positionOf, type Shape } from "../../../kernels/layout";
import { formatShape } from "../../ops/lowering/views";
import type { Range } from "../../protocol";
import type { TensorSource } from "../tensor-source";

export function isIndex(index: number, size: number): boolean {
  return Number.isSafeInteger(index) && index >= 0 && index < size;
}

function fits({ start, step, count }: Range, size: number): boolean {
  if (![start, step, count].every(Number.isSafeInteger) || step === 0) return false;
  if (count <= 0) return count === 0;
  return isIndex(start, size) && isIndex(start + (count - 1) * step, size);
}

export function checkRanges(shape: Shape, ranges: readonly Range[]): void {
  if (ranges.length === shape.length && ranges.every((range, dim) => fits(range, shape[dim])))
    return;
  throw new Error(`This slice does not fit the shape ${formatShape(shape)}. Choose another.`);
}

export function checkCoordinates(shape: Shape, at: readonly number[]): void {
  if (at.length === shape.length && at.every((index, dim) => isIndex(index, shape[dim]))) return;
  throw new Error(`This index is outside the shape ${formatShape(shape)}. Choose another.`);
}

export function countsOf(ranges: readonly Range[]): number[] {
  return ranges.map(({ count }) => count);
}

/** The indices that `inner` picks from those of `outer`. */
export function within(outer: Range, inner: Range): Range {
  const start = outer.start + inner.start * outer.step;
  return { start, step: outer.step * inner.step, count: inner.count };
}

export function sliced<L extends Layout>(whole: L, ranges: readonly Range[]): L {
  const starts = ranges.map(({ start }) => start);
  return {
    ...whole,
    shape: countsOf(ranges),
    strides: ranges.map(({ step }, dim) => whole.strides[dim] * step),
    offset: positionOf(whole, starts),
  };
}

function reversal(count: number): Range {
  return { start: count - 1, step: -1, count };
}

/** As `source.read`, and steps may be negative. No range may be empty. */
export function readRanges(source: TensorSource, ranges: readonly Range[]): HostTensor {
  const ascending = ranges.map((range) =>
    range.step < 0 ? within(range, reversal(range.count)) : range,
  );
  const order = ranges.map(({ step, count }) =>
    step < 0 ? reversal(count) : { start: 0, step: 1, count },
  );
  return sliced(source.read(ascending), order);
}
