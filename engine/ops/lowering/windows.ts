/** Sliding windows over the dimensions after the first two, as convolution takes them. */
import { elementCount, type Layout, type Shape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import type { Primitives } from "./builder";
import { expand, formatShape } from "./views";

/** Each list has one entry for each spatial dimension. */
export type Sliding = Record<"kernel" | "stride" | "padding" | "dilation", readonly number[]>;

/** One number stands for all dimensions. */
export function perDimension(name: string, given: readonly number[], rank: number, least: number) {
  if (given.length !== 1 && given.length !== rank) {
    throw new Misuse(`${name} is ${formatShape(given)}: pass one number, or ${rank}`);
  }
  if (given.some((value) => value < least)) {
    throw new Misuse(`${name} is ${formatShape(given)}: pass numbers of at least ${least}`);
  }
  return Array.from({ length: rank }, (_, dim) => given[dim] ?? given[0]);
}

export function slidingOf(given: Sliding, rank: number): Sliding {
  return {
    kernel: perDimension("the kernel size", given.kernel, rank, 1),
    stride: perDimension("stride", given.stride, rank, 1),
    padding: perDimension("padding", given.padding, rank, 0),
    dilation: perDimension("dilation", given.dilation, rank, 1),
  };
}

/** How far `count` windows reach along a dimension. */
export function reachOf({ kernel, stride, dilation }: Sliding, dim: number, count: number): number {
  return (count - 1) * stride[dim] + dilation[dim] * (kernel[dim] - 1) + 1;
}

/** With `ceilMode`, a last window may hang over the end, if it starts inside the input. */
export function windowCounts(sizes: Shape, sliding: Sliding, ceilMode = false): number[] {
  const { stride, padding } = sliding;
  return sizes.map((size, dim) => {
    const steps = (size + 2 * padding[dim] - reachOf(sliding, dim, 1)) / stride[dim];
    const last = ceilMode ? Math.ceil(steps) : Math.floor(steps);
    const count = ceilMode && last * stride[dim] >= size + padding[dim] ? last : last + 1;
    if (count > 0) return count;
    throw new Misuse(
      `the kernel ${formatShape(sliding.kernel)} does not fit into the input's ` +
        `${formatShape(sizes)}: use a smaller kernel or dilation, or more padding`,
    );
  });
}

function padded(x: View, sliding: Sliding, counts: Shape, fill: number, p: Primitives): View {
  const before = [0, 0, ...sliding.padding];
  const reach = [0, 0, ...counts.map((count, dim) => reachOf(sliding, dim, count))];
  const shape = x.shape.map((size, dim) => Math.max(before[dim] + size, reach[dim]));
  if (shape.every((size, dim) => size === x.shape[dim])) return x;
  const place = ({ strides }: Layout): Layout => {
    const offset = before.reduce((sum, size, dim) => sum + size * strides[dim], 0);
    return { shape: x.shape, strides, offset };
  };
  return p.assemble(shape, x.node.dtype, fill, [{ source: x, place }]);
}

/** [batch, channels, …sizes] to [channels, …kernel, batch, …counts], with `fill` outside it. */
export function windowsOf(x: View, sliding: Sliding, counts: Shape, p: Primitives, fill = 0): View {
  const { node, strides, offset } = padded(x, sliding, counts, fill, p);
  const [batch, channel, ...spatial] = strides;
  const steps = (by: readonly number[]) => spatial.map((stride, dim) => stride * by[dim]);
  return {
    node,
    shape: [x.shape[1], ...sliding.kernel, x.shape[0], ...counts],
    strides: [channel, ...steps(sliding.dilation), batch, ...steps(sliding.stride)],
    offset,
  };
}

/** The adjoint of `windowsOf`: adds each element of the windows to its place in `shape`. */
export function foldWindows(
  windows: View,
  shape: Shape,
  sliding: Sliding,
  counts: Shape,
  p: Primitives,
): View {
  const positions = windowsOf(
    p.reshape(p.iota(elementCount(shape)), shape),
    sliding,
    counts,
    p,
    -1,
  );
  const zeros = expand(p.cast(0, windows.node.dtype), shape);
  return p.put("sum", zeros, positions, p.reshape(windows, positions.shape));
}
