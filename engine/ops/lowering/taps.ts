/** Pooling and resampling: each output reads a few places, its taps, in one plane of the input. */
import { encode } from "../../../kernels/elements";
import { elementCount, type Shape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import type { Primitives } from "./builder";
import { expand, formatShape } from "./views";

/** Along one dimension: the indices that each output reads. Those outside the input do not count. */
export type AxisTaps = readonly (readonly number[])[];

export function tabulate<T>(length: number, at: (i: number) => T): T[] {
  return Array.from({ length }, (_, i) => at(i));
}

/** The sizes of the last `rank` dimensions, after the channels and perhaps a batch. */
export function planeSizes(shape: Shape, rank: number): Shape {
  const sizes = shape.slice(-rank);
  if ([1, 2].includes(shape.length - rank) && !sizes.includes(0)) return sizes;
  throw new Misuse(
    `the input is ${formatShape(shape)}: pass [batch, channels] or [channels], followed by ` +
      `${rank} sizes that are not 0`,
  );
}

/** One axis's [outputs, taps], shaped to broadcast against […outputs, …taps] of all axes. */
export function alongAxis(table: View, axis: number, rank: number, p: Primitives): View {
  const ones = tabulate(2 * rank, () => 1);
  return p.reshape(table, ones.with(axis, table.shape[0]).with(rank + axis, table.shape[1]));
}

/** Row-major positions in `shape`, from indices within each of its planes of `rank` dimensions. */
export function inPlanes(
  indices: View,
  trailing: number,
  shape: Shape,
  rank: number,
  p: Primitives,
): View {
  const planes = shape.slice(0, -rank);
  const starts = p.mul(p.iota(elementCount(planes)), elementCount(shape.slice(-rank)));
  return p.add(
    p.reshape(starts, [...planes, ...tabulate(trailing, () => 1)]),
    p.cast(indices, "int32"),
  );
}

/** The taps of all axes together, over an input of `shape`. Each view is […outputs, …taps]. */
export function tapsOf(shape: Shape, axes: readonly AxisTaps[], p: Primitives) {
  const rank = axes.length;
  const sizes = planeSizes(shape, rank);
  let indices = p.cast(0, "int32");
  let isInside = p.cast(true, "bool");
  axes.forEach((rows, axis) => {
    const width = rows.reduce((widest, row) => Math.max(widest, row.length), 1);
    const entries = rows.flatMap((row) => tabulate(width, (tap) => row[tap] ?? -1));
    const table = p.data("int32", [rows.length, width], encode("int32", entries));
    const index = alongAxis(table, axis, rank, p);
    isInside = p.and(isInside, p.and(p.ge(index, 0), p.lt(index, sizes[axis])));
    indices = p.add(p.mul(indices, sizes[axis]), index);
  });
  const positions = p.where(isInside, inPlanes(indices, 2 * rank, shape, rank, p), -1);
  const outputShape = positions.shape.slice(0, -rank);
  return {
    indices,
    isInside,
    /** The dimensions of the taps. */
    dims: tabulate(rank, (axis) => axis - rank),
    /** A tap outside the input reads 0. */
    read: (x: View): View => p.take(x, positions),
    /** Drops the dimensions of the taps, once they are reduced. */
    toOutput: (x: View): View => p.reshape(x, outputShape),
    fromOutput: (x: View): View => p.reshape(x, [...outputShape, ...axes.map(() => 1)]),
    /** The adjoint of `read`. */
    spread: (values: View): View => p.put("sum", expand(p.toFloat(0), shape), positions, values),
  };
}

export type Taps = ReturnType<typeof tapsOf>;
