/** Joining tensors, and moving their elements about. */
import { sameShape, type Shape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { triangleMask, zerosOf } from "../lowering/positions";
import {
  allDims,
  expand,
  formatShape,
  narrow,
  permute,
  reducedDims,
  unsqueeze,
  wrapDim,
} from "../lowering/views";
import { int, ints, tensor, tensors, withDefault } from "../parameters";
import { promoteTypes, selfDtype } from "../promotion";
import type { Tensor } from "../tensor";

const joining = { tensors, dim: withDefault(int, 0) };

function joinedDtype(args: { tensors: Tensor[] }) {
  if (args.tensors.length === 0) throw new Misuse("the list is empty: pass at least one tensor");
  return args.tensors.map(({ dtype }) => dtype).reduce(promoteTypes);
}

function joined(parts: readonly View[], dim: number, p: Builder): View {
  let length = 0;
  const pieces = parts.map((part) => {
    const start = length;
    length += part.shape[dim];
    return { source: p.promote(part, p.dtype), start, size: part.shape[dim] };
  });
  return p.assemble(
    parts[0].shape.with(dim, length),
    p.dtype,
    0,
    pieces.map(({ source, start, size }) => ({
      source,
      place: (whole) => narrow(whole, dim, start, size),
    })),
  );
}

function mismatch(first: Shape, odd: Shape, demand: string): Misuse {
  return new Misuse(`the shapes ${formatShape(first)} and ${formatShape(odd)} must ${demand}`);
}

export const cat = defineOp({
  name: "aten.cat.default",
  out: ["aten.cat.out"],
  args: joining,
  dtype: joinedDtype,
  lower(args, p) {
    if (args.tensors.some(({ shape }) => shape.length === 0)) {
      throw new Misuse("0-d tensors have no dimension to join along: use stack");
    }
    // A tensor of the shape [0] goes with any other.
    const parts = args.tensors.filter(({ shape }) => !sameShape(shape, [0]));
    if (parts.length === 0) return zerosOf([0], p);
    const first = parts[0].shape;
    const dim = wrapDim(args.dim, first.length);
    const odd = parts.find(
      ({ shape }) =>
        shape.length !== first.length || !sameShape(shape.with(dim, first[dim]), first),
    );
    if (odd) throw mismatch(first, odd.shape, `match except in dimension ${dim}`);
    return joined(parts, dim, p);
  },
});

export const stack = defineOp({
  name: "aten.stack.default",
  out: ["aten.stack.out"],
  args: joining,
  dtype: joinedDtype,
  lower(args, p) {
    const first = args.tensors[0].shape;
    const odd = args.tensors.find(({ shape }) => !sameShape(shape, first));
    if (odd) throw mismatch(first, odd.shape, "be equal: pad them, or use cat");
    const dim = wrapDim(args.dim, first.length + 1);
    const parts = args.tensors.map((part) => unsqueeze(part, dim));
    return joined(parts, dim, p);
  },
});

export const repeat = defineOp({
  name: "aten.repeat.default",
  args: { self: tensor, repeats: ints },
  dtype: selfDtype,
  lower({ self, repeats }, p) {
    if (repeats.length < self.shape.length || repeats.some((count) => count < 0)) {
      throw new Misuse(
        `the repeats ${formatShape(repeats)} need a count of 0 or more for each of the ` +
          `${self.shape.length} dimensions`,
      );
    }
    const added = repeats.slice(self.shape.length).map(() => 1);
    const tile = expand(self, [...added, ...self.shape]);
    const tiled = {
      ...tile,
      shape: repeats.flatMap((count, dim) => [count, tile.shape[dim]]),
      strides: tile.strides.flatMap((stride) => [0, stride]),
    };
    const shape = repeats.map((count, dim) => count * tile.shape[dim]);
    return p.reshape(tiled, shape);
  },
});

export const flip = defineOp({
  name: "aten.flip.default",
  args: { self: tensor, dims: ints },
  dtype: selfDtype,
  lower({ self, dims }) {
    if (dims.length === 0 || self.shape.includes(0)) return self;
    return reducedDims(self, dims).reduce(
      (x, dim) => narrow(x, dim, x.shape[dim] - 1, x.shape[dim], -1),
      self,
    );
  },
});

function rolled(x: View, dim: number, shift: number, p: Builder): View {
  const size = x.shape[dim];
  if (size === 0) return x;
  const wrapped = ((shift % size) + size) % size;
  const rest = size - wrapped;
  return joined([narrow(x, dim, rest, wrapped), narrow(x, dim, 0, rest)], dim, p);
}

export const roll = defineOp({
  name: "aten.roll.default",
  args: { self: tensor, shifts: ints, dims: withDefault(ints, []) },
  dtype: selfDtype,
  lower({ self, shifts, dims }, p) {
    if (shifts.length !== Math.max(dims.length, 1)) {
      throw new Misuse(`${shifts.length} shifts do not fit ${dims.length} dims: pass one for each`);
    }
    if (dims.length === 0 || self.shape.length === 0) {
      return p.reshape(rolled(p.flatten(self), 0, shifts[0], p), self.shape);
    }
    const rank = self.shape.length;
    return dims.reduce<View>((x, dim, i) => rolled(x, wrapDim(dim, rank), shifts[i], p), self);
  },
});

function checkRank({ shape }: View, least: number): void {
  if (shape.length >= least) return;
  throw new Misuse(`it needs at least ${least} dimensions, but got ${formatShape(shape)}`);
}

export const triangles = ["tril", "triu"].map((name) =>
  defineOp({
    name: `aten.${name}.default`,
    inPlace: true,
    out: [`aten.${name}.out`],
    args: { self: tensor, diagonal: withDefault(int, 0) },
    dtype: selfDtype,
    lower({ self, diagonal }, p) {
      checkRank(self, 2);
      const [rows, columns] = self.shape.slice(-2);
      const isKept = triangleMask(name === "tril", rows, columns, diagonal, p);
      return p.where(isKept, self, p.cast(0, p.dtype));
    },
  }),
);

/** Splits the last three dimensions into five, reorders those, and merges them into three. */
function regrouped(x: View, split: Shape, order: number[], merged: Shape, p: Builder): View {
  const batch = x.shape.slice(0, -3);
  const dims = [...allDims(x).slice(0, -3), ...order.map((dim) => batch.length + dim)];
  return p.reshape(permute(p.reshape(x, [...batch, ...split]), dims), [...batch, ...merged]);
}

function divided(what: string, size: number, factor: number): number {
  if (factor > 0 && size % factor === 0) return size / factor;
  throw new Misuse(`the ${what}, ${size}, must be a multiple of ${factor}`);
}

export const pixelShuffle = defineOp({
  name: "aten.pixel_shuffle.default",
  args: { self: tensor, upscale_factor: int },
  dtype: selfDtype,
  lower({ self, upscale_factor: factor }, p) {
    checkRank(self, 3);
    const [channels, height, width] = self.shape.slice(-3);
    const fewer = divided("number of channels", channels, factor * Math.abs(factor));
    const split = [fewer, factor, factor, height, width];
    return regrouped(self, split, [0, 3, 1, 4, 2], [fewer, height * factor, width * factor], p);
  },
});

export const pixelUnshuffle = defineOp({
  name: "aten.pixel_unshuffle.default",
  args: { self: tensor, downscale_factor: int },
  dtype: selfDtype,
  lower({ self, downscale_factor: factor }, p) {
    checkRank(self, 3);
    const [channels, fullHeight, fullWidth] = self.shape.slice(-3);
    const height = divided("height", fullHeight, factor);
    const width = divided("width", fullWidth, factor);
    const split = [channels, height, factor, width, factor];
    return regrouped(self, split, [0, 2, 4, 1, 3], [channels * factor ** 2, height, width], p);
  },
});
