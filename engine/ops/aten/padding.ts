import { sameShape, type Shape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { coordinatesIn, positionsAt } from "../lowering/positions";
import { expand, formatShape, narrow } from "../lowering/views";
import { ints, scalar, tensor, withDefault } from "../parameters";
import { selfDtype } from "../promotion";

interface Margin {
  before: number;
  after: number;
  padded: number;
}

/** For each dimension. PyTorch lists pairs from the last one backwards; a negative one crops. */
function marginsOf(shape: Shape, pad: readonly number[]): Margin[] {
  if (pad.length % 2 !== 0 || pad.length > 2 * shape.length) {
    throw new Misuse(
      `the padding ${formatShape(pad)} must be pairs, for at most ${shape.length} dimensions`,
    );
  }
  return shape.map((size, dim) => {
    const [before = 0, after = 0] = pad.slice(2 * (shape.length - 1 - dim));
    const padded = before + size + after;
    if (padded >= 0) return { before, after, padded };
    throw new Misuse(`the padding ${formatShape(pad)} crops more than ${formatShape(shape)} has`);
  });
}

export const constantPad = defineOp({
  name: "aten.constant_pad_nd.default",
  args: { self: tensor, pad: ints, value: withDefault(scalar, 0n) },
  dtype: selfDtype,
  lower({ self, pad, value }, p) {
    const margins = marginsOf(self.shape, pad);
    const source = margins.reduce((x, { before, after }, dim) => {
      const start = Math.max(-before, 0);
      return narrow(x, dim, start, Math.max(x.shape[dim] - start + Math.min(after, 0), 0));
    }, self);
    const shape = margins.map(({ padded }) => padded);
    if (source.shape.includes(0)) return expand(p.convert(value, p.dtype), shape);
    return p.assemble(shape, p.dtype, value, [
      {
        source,
        place: (whole) =>
          margins.reduce(
            (part, { before }, dim) => narrow(part, dim, Math.max(before, 0), source.shape[dim]),
            whole,
          ),
      },
    ]);
  },
});

type Mode = "reflection" | "replication";

/** Where in the input each element of the padded tensor comes from. */
function origins(mode: Mode, rank: number, shape: Shape, padding: number[], p: Builder): View {
  if (padding.length !== 2 * rank || ![rank + 1, rank + 2].includes(shape.length)) {
    throw new Misuse(
      `it takes ${2 * rank} paddings and a tensor of ${rank + 1} or ${rank + 2} dimensions, but ` +
        `got ${formatShape(padding)} and ${formatShape(shape)}`,
    );
  }
  const margins = marginsOf(shape, padding);
  const paddedShape = margins.map(({ padded }) => padded);
  const coordinates = coordinatesIn(paddedShape, p).map((coordinate, dim) => {
    if (dim < shape.length - rank) return coordinate;
    const { before, after } = margins[dim];
    const last = shape[dim] - 1;
    const unbounded = p.sub(coordinate, before);
    if (mode === "replication") return p.minimum(p.maximum(unbounded, 0), last);
    if (Math.max(before, after) > last) {
      throw new Misuse(`a reflected padding must be less than its dimension's size, ${last + 1}`);
    }
    return p.sub(last, p.abs(p.sub(last, p.abs(unbounded))));
  });
  return positionsAt(shape, coordinates, p);
}

function edgePadding(mode: Mode, rank: number) {
  const name = `aten.${mode}_pad${rank}d`;
  return [
    defineOp({
      name: `${name}.default`,
      out: [`${name}.out`],
      args: { self: tensor, padding: ints },
      dtype: selfDtype,
      lower: ({ self, padding }, p) => p.take(self, origins(mode, rank, self.shape, padding, p)),
    }),
    defineOp({
      name: `${name}_backward.default`,
      args: { grad_output: tensor, self: tensor, padding: ints },
      dtype: selfDtype,
      lower({ grad_output, self, padding }, p) {
        const positions = origins(mode, rank, self.shape, padding, p);
        if (!sameShape(grad_output.shape, positions.shape)) {
          throw new Misuse(`grad_output must have the shape ${formatShape(positions.shape)}`);
        }
        return p.put("sum", expand(p.cast(0, p.dtype), self.shape), positions, grad_output);
      },
    }),
  ];
}

export const reflection = [1, 2, 3].flatMap((rank) => edgePadding("reflection", rank));
export const replication = [1, 2, 3].flatMap((rank) => edgePadding("replication", rank));
