import { dtypes, isFloat } from "../../../kernels/dtype";
import { encode } from "../../../kernels/elements";
import type { Shape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { NotSupported } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { alongAxis, planeSizes, tabulate, tapsOf } from "../lowering/taps";
import { perDimension } from "../lowering/windows";
import { bool, float, ints, optional, tensor } from "../parameters";
import { selfDtype } from "../promotion";

interface Axis {
  size: number;
  count: number;
  /** The step in the input for each output. */
  step: number;
}

/** The scale factors, named by place: ATen passes one for each dimension, and by position. */
const scales = { first: optional(float), second: optional(float), third: optional(float) };

type Resizing = { output_size: number[] } & Record<keyof typeof scales, number | null>;

function axesOf(shape: Shape, rank: number, given: Resizing): Axis[] {
  const counts = perDimension("output_size", given.output_size, rank, 1);
  return planeSizes(shape, rank).map((size, axis) => {
    const factor = [given.first, given.second, given.third][axis];
    return { size, count: counts[axis], step: factor ? 1 / factor : size / counts[axis] };
  });
}

/** PyTorch finds the nearest index in float32, and that decides where a boundary falls. */
function nearestTaps(shape: Shape, rank: number, given: Resizing, shift: number, p: Builder) {
  const axes = axesOf(shape, rank, given).map(({ size, count, step }) =>
    tabulate(count, (i) => [
      Math.min(Math.floor(Math.fround((i + shift) * Math.fround(step))), size - 1),
    ]),
  );
  return tapsOf(shape, axes, p);
}

export const nearest = Object.entries({
  upsample_nearest: 0,
  _upsample_nearest_exact: 0.5,
}).flatMap(([name, shift]) =>
  [1, 2, 3].flatMap((rank) => [
    defineOp({
      name: `aten.${name}${rank}d.default`,
      out: [`aten.${name}${rank}d.out`],
      args: { self: tensor, output_size: ints, ...scales },
      dtype: selfDtype,
      lower({ self, ...given }, p) {
        const taps = nearestTaps(self.shape, rank, given, shift, p);
        return taps.toOutput(taps.read(self));
      },
    }),
    defineOp({
      name: `aten.${name}${rank}d_backward.default`,
      out: [`aten.${name}${rank}d_backward.grad_input`],
      args: { grad_output: tensor, output_size: ints, input_size: ints, ...scales },
      dtype: ({ grad_output }) => grad_output.dtype,
      lower({ grad_output, input_size, ...given }, p) {
        const taps = nearestTaps(input_size, rank, given, shift, p);
        return taps.spread(taps.fromOutput(grad_output));
      },
    }),
  ]),
);

/** Each output's two neighbours in the input, and their weights. */
function linearAxis({ size, count, step: given }: Axis, alignCorners: boolean, p: Builder) {
  const round = p.dtype === "float64" ? Number : Math.fround;
  const cornerStep = count > 1 ? (size - 1) / (count - 1) : 0;
  const step = size === count ? 1 : round(alignCorners ? cornerStep : given);
  const shift = alignCorners ? 0 : 0.5;
  const places = tabulate(count, (i) => Math.max(round(step * (i + shift) - shift), 0));
  const lower = places.map((place) => Math.min(Math.floor(place), size - 1));
  const column = (values: number[]) => p.data(p.float, [count, 1], encode(p.float, values));

  // A place's float32 rounding shows in a float32 result, and is lost in a 16-bit one.
  const computed = p.maximum(
    p.sub(p.mul(column(tabulate(count, (i) => i + shift)), step), shift),
    0,
  );
  const place = dtypes[p.dtype].bytes > 2 ? computed : column(places);
  const fraction = p.minimum(p.maximum(p.sub(place, column(lower)), 0), 1);
  return {
    taps: lower.map((index) => [index, size === count ? index : Math.min(index + 1, size - 1)]),
    weights: p.where(p.iota(2), fraction, p.sub(1, fraction)),
  };
}

function linearTaps(
  shape: Shape,
  rank: number,
  given: Resizing & { align_corners: boolean },
  p: Builder,
) {
  if (!isFloat(p.dtype)) {
    throw new NotSupported("dtype", "The engine does not interpolate integers in fixed point.");
  }
  const axes = axesOf(shape, rank, given).map((axis) => linearAxis(axis, given.align_corners, p));
  const weights: View = axes
    .map((axis, i) => alongAxis(axis.weights, i, rank, p))
    .reduce((a, b) => p.mul(a, b));
  return {
    weights,
    taps: tapsOf(
      shape,
      axes.map((axis) => axis.taps),
      p,
    ),
  };
}

export const linear = Object.entries({ linear1d: 1, bilinear2d: 2, trilinear3d: 3 }).flatMap(
  ([name, rank]) => [
    defineOp({
      name: `aten.upsample_${name}.default`,
      out: [`aten.upsample_${name}.out`],
      args: { self: tensor, output_size: ints, align_corners: bool, ...scales },
      dtype: selfDtype,
      lower({ self, ...given }, p) {
        const { taps, weights } = linearTaps(self.shape, rank, given, p);
        return taps.toOutput(p.sum(p.mul(taps.read(self), weights), taps.dims));
      },
    }),
    defineOp({
      name: `aten.upsample_${name}_backward.default`,
      out: [`aten.upsample_${name}_backward.grad_input`],
      args: {
        grad_output: tensor,
        output_size: ints,
        input_size: ints,
        align_corners: bool,
        ...scales,
      },
      dtype: ({ grad_output }) => grad_output.dtype,
      lower({ grad_output, input_size, ...given }, p) {
        const { taps, weights } = linearTaps(input_size, rank, given, p);
        return taps.spread(p.mul(taps.fromOutput(grad_output), weights));
      },
    }),
  ],
);
