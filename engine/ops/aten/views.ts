import { elementCount, reshapedLayout } from "../../../kernels/layout";
import { Misuse } from "../call";
import { defineView } from "../definition";
import * as rules from "../lowering/views";
import { int, ints, optional, tensor, withDefault } from "../parameters";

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
