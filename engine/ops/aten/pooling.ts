import { integerRange, isFloat } from "../../../kernels/dtype";
import { encode } from "../../../kernels/elements";
import type { Shape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Primitives } from "../lowering/builder";
import {
  alongAxis,
  type AxisTaps,
  inPlanes,
  planeSizes,
  tabulate,
  type Taps,
  tapsOf,
} from "../lowering/taps";
import { expand, formatShape } from "../lowering/views";
import { perDimension, slidingOf, windowCounts } from "../lowering/windows";
import { type Arguments, bool, int, ints, optional, tensor, withDefault } from "../parameters";
import { requireFloat, selfDtype } from "../promotion";
import type { Tensor } from "../tensor";

const RANKS = [2, 3];
const BEYOND_ANY_INDEX = 2 ** 31 - 1;

const window = {
  kernel_size: ints,
  stride: withDefault(ints, []),
  padding: withDefault(ints, [0]),
};
const maxSettings = {
  ...window,
  dilation: withDefault(ints, [1]),
  ceil_mode: withDefault(bool, false),
};
const averageSettings = {
  ...window,
  ceil_mode: withDefault(bool, false),
  count_include_pad: withDefault(bool, true),
  divisor_override: optional(int),
};

function slidingAxes(shape: Shape, rank: number, given: Arguments<typeof maxSettings>): AxisTaps[] {
  const steps = given.stride.length > 0 ? given.stride : given.kernel_size;
  const sliding = slidingOf({ ...given, kernel: given.kernel_size, stride: steps }, rank);
  const { kernel, stride, padding, dilation } = sliding;
  if (padding.some((size, axis) => 2 * size > (kernel[axis] - 1) * dilation[axis] + 1)) {
    throw new Misuse(`padding is ${formatShape(padding)}: pass at most half the kernel's size`);
  }
  return windowCounts(planeSizes(shape, rank), sliding, given.ceil_mode).map((count, axis) =>
    tabulate(count, (i) =>
      tabulate(kernel[axis], (tap) => i * stride[axis] - padding[axis] + tap * dilation[axis]),
    ),
  );
}

function adaptiveAxes(shape: Shape, rank: number, outputSize: Shape): AxisTaps[] {
  const counts = perDimension("output_size", outputSize, rank, 0);
  return planeSizes(shape, rank).map((size, axis) =>
    tabulate(counts[axis], (i) => {
      const start = Math.floor((i * size) / counts[axis]);
      return tabulate(Math.ceil(((i + 1) * size) / counts[axis]) - start, (tap) => start + tap);
    }),
  );
}

/** The index is that of the first greatest element, or of the last NaN. */
function greatestOf(self: Tensor, taps: Taps, p: Primitives): View[] {
  const { indices, isInside, dims } = taps;
  const least = p.cast(isFloat(self.dtype) ? -Infinity : integerRange(self.dtype).min, self.dtype);
  const values = p.where(isInside, taps.read(self), least);
  const greatest = p.max(values, dims);
  const isGreatest = p.and(isInside, p.eq(values, greatest));
  const first = p.min(p.where(isGreatest, indices, BEYOND_ANY_INDEX), dims);
  const lastNan = p.max(p.where(p.isnan(values), indices, -1), dims);
  return [greatest, p.where(p.isnan(greatest), lastNan, first)].map(taps.toOutput);
}

/** The values, the elements that the indices point at, and whether each lies in its window. */
function pickedBy(
  self: Tensor,
  taps: Taps,
  [values, indices]: readonly View[],
  p: Primitives,
): View[] {
  const rank = taps.dims.length;
  const isPicked = p.and(taps.isInside, p.eq(taps.indices, taps.fromOutput(indices)));
  const picked = p.take(self, inPlanes(indices, rank, self.shape, rank, p));
  return [values, picked, p.max(isPicked, taps.dims)];
}

function routeToGreatest(
  { grad_output, self, indices }: Record<"grad_output" | "self" | "indices", Tensor>,
  rank: number,
  p: Primitives,
): View {
  const positions = inPlanes(indices, rank, self.shape, rank, p);
  return p.put("sum", expand(p.toFloat(0), self.shape), positions, grad_output);
}

export const maxPools = RANKS.flatMap((rank) => [
  defineOp({
    name: `aten.max_pool${rank}d_with_indices.default`,
    out: [`aten.max_pool${rank}d_with_indices.out`],
    args: { self: tensor, ...maxSettings },
    dtype: ({ self }) => [self.dtype, "int64"],
    lower: ({ self, ...given }, p) =>
      greatestOf(self, tapsOf(self.shape, slidingAxes(self.shape, rank, given), p), p),
    withoutTies: ({ self, ...given }, outputs, p) =>
      pickedBy(self, tapsOf(self.shape, slidingAxes(self.shape, rank, given), p), outputs, p),
  }),
  defineOp({
    name: `aten.max_pool${rank}d.default`,
    args: { self: tensor, ...maxSettings },
    dtype: selfDtype,
    lower: ({ self, ...given }, p) =>
      greatestOf(self, tapsOf(self.shape, slidingAxes(self.shape, rank, given), p), p)[0],
  }),
  defineOp({
    name: `aten.max_pool${rank}d_with_indices_backward.default`,
    out: [`aten.max_pool${rank}d_with_indices_backward.grad_input`],
    args: { grad_output: tensor, self: tensor, ...maxSettings, indices: tensor },
    dtype: selfDtype,
    lower: (args, p) => routeToGreatest(args, rank, p),
  }),
  defineOp({
    name: `aten.adaptive_max_pool${rank}d.default`,
    out: [`aten.adaptive_max_pool${rank}d.out`],
    args: { self: tensor, output_size: ints },
    dtype: ({ self }) => [requireFloat(self.dtype), "int64"],
    lower: ({ self, output_size }, p) =>
      greatestOf(self, tapsOf(self.shape, adaptiveAxes(self.shape, rank, output_size), p), p),
    withoutTies: ({ self, output_size }, outputs, p) =>
      pickedBy(
        self,
        tapsOf(self.shape, adaptiveAxes(self.shape, rank, output_size), p),
        outputs,
        p,
      ),
  }),
  defineOp({
    name: `aten.adaptive_max_pool${rank}d_backward.default`,
    out: [`aten.adaptive_max_pool${rank}d_backward.grad_input`],
    args: { grad_output: tensor, self: tensor, indices: tensor },
    dtype: selfDtype,
    lower: (args, p) => routeToGreatest(args, rank, p),
  }),
]);

interface Average {
  taps: Taps;
  divisor: View | number;
}

/** Divides by the number of taps that lie within each axis's margin of the input. */
function averageOver(shape: Shape, axes: AxisTaps[], margins: Shape, p: Primitives): Average {
  const counts = planeSizes(shape, axes.length).map((size, axis) => {
    const isCounted = (index: number) => index >= -margins[axis] && index < size + margins[axis];
    const counted = axes[axis].map((row) => row.filter(isCounted).length);
    const table = p.data("int32", [counted.length, 1], encode("int32", counted));
    return alongAxis(table, axis, axes.length, p);
  });
  return { taps: tapsOf(shape, axes, p), divisor: counts.reduce((a, b) => p.mul(a, b)) };
}

function slidingAverage(
  shape: Shape,
  rank: number,
  given: Arguments<typeof averageSettings>,
  p: Primitives,
): Average {
  if (given.divisor_override === 0) throw new Misuse("divisor_override is 0: pass another number");
  const axes = slidingAxes(shape, rank, { ...given, dilation: [1] });
  const margins = perDimension("padding", given.count_include_pad ? given.padding : [0], rank, 0);
  const { taps, divisor } = averageOver(shape, axes, margins, p);
  return { taps, divisor: given.divisor_override ?? divisor };
}

function adaptiveAverage(shape: Shape, rank: number, outputSize: Shape, p: Primitives): Average {
  return averageOver(
    shape,
    adaptiveAxes(shape, rank, outputSize),
    tabulate(rank, () => 0),
    p,
  );
}

function averageOf(self: View, { taps, divisor }: Average, p: Primitives): View {
  return taps.toOutput(p.div(p.sum(taps.read(self), taps.dims), divisor));
}

function averageGradient(grad: View, { taps, divisor }: Average, p: Primitives): View {
  return taps.spread(p.div(taps.fromOutput(grad), divisor));
}

export const averagePools = RANKS.flatMap((rank) => [
  defineOp({
    name: `aten.avg_pool${rank}d.default`,
    out: [`aten.avg_pool${rank}d.out`],
    args: { self: tensor, ...averageSettings },
    dtype: ({ self }) => (self.dtype === "int64" ? self.dtype : requireFloat(self.dtype)),
    lower: ({ self, ...given }, p) =>
      averageOf(self, slidingAverage(self.shape, rank, given, p), p),
  }),
  defineOp({
    name: `aten.avg_pool${rank}d_backward.default`,
    out: [`aten.avg_pool${rank}d_backward.grad_input`],
    args: { grad_output: tensor, self: tensor, ...averageSettings },
    dtype: ({ self }) => requireFloat(self.dtype),
    lower: ({ grad_output, self, ...given }, p) =>
      averageGradient(grad_output, slidingAverage(self.shape, rank, given, p), p),
  }),
  defineOp({
    name: `aten._adaptive_avg_pool${rank}d.default`,
    aliases: [`aten.adaptive_avg_pool${rank}d.default`],
    out: [`aten.adaptive_avg_pool${rank}d.out`],
    args: { self: tensor, output_size: ints },
    dtype: ({ self }) => requireFloat(self.dtype),
    lower: ({ self, output_size }, p) =>
      averageOf(self, adaptiveAverage(self.shape, rank, output_size, p), p),
  }),
  defineOp({
    name: `aten._adaptive_avg_pool${rank}d_backward.default`,
    args: { grad_output: tensor, self: tensor },
    dtype: selfDtype,
    lower: ({ grad_output: grad, self }, p) =>
      averageGradient(grad, adaptiveAverage(self.shape, rank, grad.shape.slice(-rank), p), p),
  }),
]);
