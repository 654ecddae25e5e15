/** Ops that put a tensor where a view would find it, in zeros or in a copy of another. */
import { elementCount, type Layout, sameShape, type Shape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { castOf } from "../lowering/stored-cast";
import { diagonal, expand, formatShape, select, slice, unfold, wrapDim } from "../lowering/views";
import { int, ints, optional, tensor, withDefault } from "../parameters";
import { selfDtype } from "../promotion";
import type { Tensor } from "../tensor";

type Place = (whole: Layout) => Layout;

function inZeros(shape: Shape, source: View, place: Place, p: Builder): View {
  return p.assemble(shape, p.dtype, 0, [{ source, place }]);
}

function inCopy({ self, src }: { self: Tensor; src: Tensor }, place: Place, p: Builder): View {
  const { shape } = place(self);
  if (!sameShape(src.shape, shape)) {
    throw new Misuse(
      `src has the shape ${formatShape(src.shape)}, but must have that of the part it replaces, ` +
        formatShape(shape),
    );
  }
  return p.assemble(self.shape, p.dtype, 0, [
    { source: self, place: (whole) => whole },
    { source: castOf(src, p.dtype, p), place },
  ]);
}

const gradient = { grad_output: tensor, input_sizes: ints };
const gradientDtype = (args: { grad_output: Tensor }) => args.grad_output.dtype;
const bounds = { start: optional(int), end: optional(int), step: withDefault(int, 1) };
const zeroByDefault = withDefault(int, 0);

export const sliceBackward = defineOp({
  name: "aten.slice_backward.default",
  args: { ...gradient, dim: int, ...bounds },
  dtype: gradientDtype,
  lower: ({ grad_output, input_sizes, dim, start, end, step }, p) =>
    inZeros(input_sizes, grad_output, (whole) => slice(whole, dim, start, end, step), p),
});

export const selectBackward = defineOp({
  name: "aten.select_backward.default",
  args: { ...gradient, dim: int, index: int },
  dtype: gradientDtype,
  lower: ({ grad_output, input_sizes, dim, index }, p) =>
    inZeros(input_sizes, grad_output, (whole) => select(whole, dim, index), p),
});

export const diagonalBackward = defineOp({
  name: "aten.diagonal_backward.default",
  args: { ...gradient, offset: int, dim1: int, dim2: int },
  dtype: gradientDtype,
  lower: ({ grad_output, input_sizes, offset, dim1, dim2 }, p) =>
    inZeros(input_sizes, grad_output, (whole) => diagonal(whole, offset, dim1, dim2), p),
});

export const unfoldBackward = defineOp({
  name: "aten.unfold_backward.default",
  args: { grad_in: tensor, input_sizes: ints, dim: int, size: int, step: int },
  dtype: ({ grad_in }) => grad_in.dtype,
  lower({ grad_in, input_sizes, dim, size, step }, p) {
    const zeros = expand(p.cast(0, p.dtype), input_sizes);
    const positions = p.reshape(p.iota(elementCount(input_sizes)), input_sizes);
    return p.put("sum", zeros, unfold(positions, dim, size, step), grad_in);
  },
});

export const diagEmbed = defineOp({
  name: "aten.diag_embed.default",
  args: {
    self: tensor,
    offset: zeroByDefault,
    dim1: withDefault(int, -2),
    dim2: withDefault(int, -1),
  },
  dtype: selfDtype,
  lower({ self, offset, dim1, dim2 }, p) {
    const rank = self.shape.length;
    if (rank === 0) throw new Misuse("a 0-d tensor is no diagonal: unsqueeze it first");
    const side = self.shape[rank - 1] + Math.abs(offset);
    const [low, high] = [dim1, dim2].map((dim) => wrapDim(dim, rank + 1)).toSorted((a, b) => a - b);
    const shape = self.shape.slice(0, -1).toSpliced(low, 0, side).toSpliced(high, 0, side);
    return inZeros(shape, self, (whole) => diagonal(whole, offset, dim1, dim2), p);
  },
});

export const sliceScatter = defineOp({
  name: "aten.slice_scatter.default",
  args: { self: tensor, src: tensor, dim: zeroByDefault, ...bounds },
  dtype: selfDtype,
  lower: (args, p) =>
    inCopy(args, (whole) => slice(whole, args.dim, args.start, args.end, args.step), p),
});

export const selectScatter = defineOp({
  name: "aten.select_scatter.default",
  args: { self: tensor, src: tensor, dim: int, index: int },
  dtype: selfDtype,
  lower: (args, p) => inCopy(args, (whole) => select(whole, args.dim, args.index), p),
});

export const diagonalScatter = defineOp({
  name: "aten.diagonal_scatter.default",
  args: {
    self: tensor,
    src: tensor,
    offset: zeroByDefault,
    dim1: zeroByDefault,
    dim2: withDefault(int, 1),
  },
  dtype: selfDtype,
  lower: (args, p) =>
    inCopy(args, (whole) => diagonal(whole, args.offset, args.dim1, args.dim2), p),
});
