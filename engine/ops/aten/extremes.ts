/** The greatest and least elements, and where they are. */
import { defineOp } from "../definition";
import type { Primitives } from "../lowering/builder";
import { indexOfExtreme, isIndexInto, leadsTo, withOneZero } from "../lowering/picks";
import { atLeast1d, takeAlong } from "../lowering/positions";
import { keepdim, overDims, reductionOf } from "../lowering/reduction";
import { wrapDim } from "../lowering/views";
import { int, optional, tensor } from "../parameters";
import { selfDtype } from "../promotion";
import type { Tensor } from "../tensor";

const extremes = ["max", "min"] as const;

export const values = extremes.map((fn) =>
  defineOp({
    name: `aten.a${fn}.default`,
    aliases: [`aten.${fn}.default`],
    out: [`aten.a${fn}.out`, `aten.${fn}.unary_out`],
    args: overDims,
    dtype: selfDtype,
    lower(args, p) {
      const { dims, shaped } = reductionOf(args);
      return shaped(p[fn](args.self, dims));
    },
  }),
);

export const aminmax = defineOp({
  name: "aten.aminmax.default",
  out: ["aten.aminmax.out"],
  args: overDims,
  dtype: selfDtype,
  lower(args, p) {
    const { dims, shaped } = reductionOf(args);
    return [shaped(p.min(args.self, dims)), shaped(p.max(args.self, dims))];
  },
});

/** The elements to search and the dimension to search along. With none named, it is all of them. */
function searchOf(args: { self: Tensor; dim: number | null; keepdim: boolean }, p: Primitives) {
  const { self } = args;
  const { dims, shaped } = reductionOf(args);
  const x = args.dim === null ? p.flatten(self) : atLeast1d(self);
  const dim = wrapDim(args.dim ?? 0, x.shape.length);
  const kept = self.shape.map((size, at) => (dims.includes(at) ? 1 : size));
  return { x, dim, kept, shaped, found: x.shape.with(dim, 1) };
}

export const indices = extremes.map((fn) =>
  defineOp({
    name: `aten.arg${fn}.default`,
    out: [`aten.arg${fn}.out`],
    args: { self: tensor, dim: optional(int), keepdim },
    dtype: () => "int64",
    lower(args, p) {
      const { x, dim, kept, shaped } = searchOf(args, p);
      return shaped(p.reshape(indexOfExtreme(fn, x, dim, p), kept));
    },
    withoutTies(args, outputs, p) {
      const { x, dim, found } = searchOf(args, p);
      const index = p.reshape(outputs[0], found);
      return [withOneZero(takeAlong(x, dim, index, p), p), isIndexInto(x.shape[dim], index, p)];
    },
  }),
);

export const valuesWithIndices = extremes.map((fn) =>
  defineOp({
    name: `aten.${fn}.dim`,
    out: [`aten.${fn}.dim_${fn}`],
    args: { self: tensor, dim: int, keepdim },
    dtype: ({ self }) => [self.dtype, "int64"],
    lower(args, p) {
      const { x, dim, kept, shaped } = searchOf(args, p);
      const index = indexOfExtreme(fn, x, dim, p);
      return [takeAlong(x, dim, index, p), index].map((part) => shaped(p.reshape(part, kept)));
    },
    withoutTies(args, outputs, p) {
      const { x, dim, found } = searchOf(args, p);
      const [value, index] = outputs.map((output) => p.reshape(output, found));
      return [withOneZero(value, p), leadsTo(value, x, dim, index, p)];
    },
  }),
);
