/** Ops that arrive whole under inference mode, and give a view or a copy as the input allows. */
import { elementCount } from "../../../kernels/layout";
import { Misuse, NotSupported } from "../call";
import { defineOp, defineView } from "../definition";
import { inferShape, transpose, wrapDim } from "../lowering/views";
import {
  bool,
  dtype,
  float,
  ignored,
  int,
  ints,
  optional,
  tensor,
  withDefault,
} from "../parameters";
import { selfDtype } from "../promotion";
import { toCopy } from "./copies";

const copying = { non_blocking: ignored, copy: ignored, memory_format: ignored };

export const toDtype = defineOp({
  name: "aten.to.dtype",
  aliases: ["aten.to.dtype_layout"],
  args: { self: tensor, dtype: optional(dtype), ...copying },
  dtype: (args, defaults) => toCopy.dtype(args, defaults),
  lower: (args, p) => toCopy.lower(args, p),
});

export const toDevice = defineOp({
  name: "aten.to.device",
  args: { self: tensor, device: ignored, dtype: optional(dtype), ...copying },
  dtype: (args, defaults) => toCopy.dtype(args, defaults),
  lower: (args, p) => toCopy.lower(args, p),
});

export const mT = defineView({
  name: "aten.mT.default",
  args: { self: tensor },
  layout(base) {
    if (base.shape.length === 1) throw new Misuse("a vector has no mT: unsqueeze it first");
    return base.shape.length === 0 ? base : transpose(base, -2, -1);
  },
});

export const contiguous = defineOp({
  name: "aten.contiguous.default",
  args: { self: tensor },
  dtype: selfDtype,
  lower: ({ self }) => self,
});

export const reshape = defineOp({
  name: "aten.reshape.default",
  args: { self: tensor, shape: ints },
  dtype: selfDtype,
  lower: ({ self, shape }, p) => p.reshape(self, inferShape(shape, elementCount(self.shape))),
});

export const flatten = defineOp({
  name: "aten.flatten.using_ints",
  args: { self: tensor, start_dim: withDefault(int, 0), end_dim: withDefault(int, -1) },
  dtype: selfDtype,
  lower({ self, start_dim, end_dim }, p) {
    const [first, last] = [start_dim, end_dim].map((dim) => wrapDim(dim, self.shape.length));
    if (first > last) throw new Misuse("start_dim comes after end_dim: swap them");
    const merged = self.shape.slice(first, last + 1);
    return p.reshape(self, self.shape.toSpliced(first, merged.length, elementCount(merged)));
  },
});

export const dropout = defineOp({
  name: "aten.dropout.default",
  args: { input: tensor, p: float, train: bool },
  dtype: ({ input }) => input.dtype,
  lower({ input, p: share, train }) {
    if (!train || share === 0) return input;
    throw new NotSupported("op", "Under inference mode, dropout does not show its mask.");
  },
});
