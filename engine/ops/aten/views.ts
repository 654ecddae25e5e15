import { dtypes } from "../../../kernels/dtype";
import { elementCount, type Layout, reshapedLayout } from "../../../kernels/layout";
import { Misuse } from "../call";
import { defineView } from "../definition";
import * as rules from "../lowering/views";
import { dtype, int, ints, optional, tensor, withDefault } from "../parameters";

export const alias = defineView({
  name: "aten.alias.default",
  aliases: ["aten.lift_fresh.default"],
  args: { self: tensor },
  layout: (base) => base,
});

export const detach = defineView({
  name: "aten.detach.default",
  inPlace: true,
  args: { self: tensor },
  layout: (base) => base,
});

export const view = defineView({
  name: "aten.view.default",
  aliases: ["aten._unsafe_view.default"],
  args: { self: tensor, size: ints },
  layout(base, { size }) {
    const layout = reshapedLayout(base, rules.inferShape(size, elementCount(base.shape)));
    if (layout) return layout;
    throw new Misuse(
      `the strides ${rules.formatShape(base.strides)} allow no such view: use reshape`,
    );
  },
});

export const expand = defineView({
  name: "aten.expand.default",
  args: { self: tensor, size: ints },
  layout(base, { size }) {
    const added = size.length - base.shape.length;
    const shape = size.map((wanted, dim) => (wanted === -1 ? base.shape[dim - added] : wanted));
    if (shape.every((wanted) => wanted >= 0)) return rules.expand(base, shape);
    throw new Misuse(`the size ${rules.formatShape(size)} is invalid: -1 only keeps a dimension`);
  },
});

export const permute = defineView({
  name: "aten.permute.default",
  args: { self: tensor, dims: ints },
  layout(base, { dims }) {
    const rank = base.shape.length;
    const order = dims.map((dim) => rules.wrapDim(dim, rank));
    if (order.length === rank && new Set(order).size === rank) return rules.permute(base, order);
    throw new Misuse(`${rules.formatShape(dims)} must name each of the ${rank} dimensions once`);
  },
});

export const transpose = defineView({
  name: "aten.transpose.int",
  inPlace: ["aten.transpose_.default"],
  args: { self: tensor, dim0: int, dim1: int },
  layout: (base, { dim0, dim1 }) => rules.transpose(base, dim0, dim1),
});

export const t = defineView({
  name: "aten.t.default",
  inPlace: true,
  args: { self: tensor },
  layout(base) {
    if (base.shape.length <= 2) return rules.transpose(base, 0, -1);
    throw new Misuse(`it takes at most 2 dimensions, not ${base.shape.length}: use transpose`);
  },
});

export const unsqueeze = defineView({
  name: "aten.unsqueeze.default",
  inPlace: true,
  args: { self: tensor, dim: int },
  layout: (base, { dim }) => rules.unsqueeze(base, dim),
});

export const squeeze = defineView({
  name: "aten.squeeze.dims",
  aliases: ["aten.squeeze.dim", "aten.squeeze.default"],
  inPlace: true,
  args: { self: tensor, dim: optional(ints) },
  layout: (base, { dim }) => rules.squeeze(base, dim ?? rules.allDims(base)),
});

export const select = defineView({
  name: "aten.select.int",
  args: { self: tensor, dim: int, index: int },
  layout: (base, { dim, index }) => rules.select(base, dim, index),
});

export const slice = defineView({
  name: "aten.slice.Tensor",
  args: {
    self: tensor,
    dim: withDefault(int, 0),
    start: optional(int),
    end: optional(int),
    step: withDefault(int, 1),
  },
  layout: (base, { dim, start, end, step }) => rules.slice(base, dim, start, end, step),
});

function strided(shape: number[], strides: number[], offset: number): Layout {
  if (shape.length === strides.length && Math.min(...shape, ...strides, offset) >= 0) {
    return { shape, strides, offset };
  }
  throw new Misuse(
    `the size ${rules.formatShape(shape)} and stride ${rules.formatShape(strides)} must have ` +
      `one length, and neither they nor the offset may be negative`,
  );
}

export const asStrided = defineView({
  name: "aten.as_strided.default",
  inPlace: true,
  args: { self: tensor, size: ints, stride: ints, storage_offset: optional(int) },
  layout: (base, args) => strided(args.size, args.stride, args.storage_offset ?? base.offset),
});

export const reshapeAlias = defineView({
  name: "aten._reshape_alias.default",
  args: { self: tensor, size: ints, stride: ints },
  layout: (base, { size, stride }) => strided(size, stride, base.offset),
});

function partsOf(base: Layout, dim: number, sizes: readonly number[]): Layout[] {
  let end = 0;
  const parts = sizes.map((size) => {
    end += size;
    return rules.narrow(base, dim, end - size, size);
  });
  if (end === base.shape[dim] && sizes.every((size) => size >= 0)) return parts;
  throw new Misuse(
    `the sizes ${rules.formatShape(sizes)} must add up to ${base.shape[dim]}, the size of ` +
      `dimension ${dim}, and none may be negative`,
  );
}

export const split = defineView({
  name: "aten.split.Tensor",
  aliases: ["aten.unsafe_split.Tensor"],
  args: { self: tensor, split_size: int, dim: withDefault(int, 0) },
  layout(base, { split_size, dim: at }) {
    const dim = rules.indexableDim(base, at);
    const size = base.shape[dim];
    if (size === 0 && split_size >= 0) return [base];
    if (split_size <= 0) throw new Misuse(`split_size must be positive, not ${split_size}`);
    const sizes = Array.from({ length: Math.ceil(size / split_size) }, (_, part) =>
      Math.min(split_size, size - part * split_size),
    );
    return partsOf(base, dim, sizes);
  },
});

export const splitWithSizes = defineView({
  name: "aten.split_with_sizes.default",
  aliases: ["aten.unsafe_split_with_sizes.default"],
  args: { self: tensor, split_sizes: ints, dim: withDefault(int, 0) },
  layout: (base, { split_sizes, dim }) => partsOf(base, rules.indexableDim(base, dim), split_sizes),
});

export const unbind = defineView({
  name: "aten.unbind.int",
  args: { self: tensor, dim: withDefault(int, 0) },
  layout(base, { dim }) {
    const length = base.shape[rules.indexableDim(base, dim)];
    return Array.from({ length }, (_, index) => rules.select(base, dim, index));
  },
});

export const unfold = defineView({
  name: "aten.unfold.default",
  args: { self: tensor, dimension: int, size: int, step: int },
  layout: (base, { dimension, size, step }) => rules.unfold(base, dimension, size, step),
});

export const diagonal = defineView({
  name: "aten.diagonal.default",
  args: {
    self: tensor,
    offset: withDefault(int, 0),
    dim1: withDefault(int, 0),
    dim2: withDefault(int, 1),
  },
  layout: (base, { offset, dim1, dim2 }) => rules.diagonal(base, offset, dim1, dim2),
});

export const viewAsDtype = defineView({
  name: "aten.view.dtype",
  args: { self: tensor, dtype },
  layout(base, args) {
    const ratio = dtypes[args.self.dtype].bytes / dtypes[args.dtype].bytes;
    if (ratio === 1) return { ...base, dtype: args.dtype };
    const change = `viewing ${args.self.dtype} as ${args.dtype}`;
    if (base.strides.at(-1) !== 1) {
      throw new Misuse(`${change} needs a last dimension of stride 1: call contiguous() first`);
    }
    const shape = base.shape.with(-1, base.shape[base.shape.length - 1] * ratio);
    const strides = base.strides.map((stride) => stride * ratio).with(-1, 1);
    const offset = base.offset * ratio;
    if (![...shape, ...strides, offset].every(Number.isInteger)) {
      throw new Misuse(
        `${change} needs the last size, the other strides and the offset to be multiples of ` +
          `${1 / ratio}`,
      );
    }
    return { shape, strides, offset, dtype: args.dtype };
  },
});
