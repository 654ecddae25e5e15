import { elementCount } from "../../../kernels/layout";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import { castOf } from "../lowering/stored-cast";
import { expand, squeeze } from "../lowering/views";
import { dtype, ignored, optional, tensor } from "../parameters";
import { selfDtype } from "../promotion";

export const toCopy = defineOp({
  name: "aten._to_copy.default",
  args: { self: tensor, dtype: optional(dtype) },
  dtype: (args) => args.dtype ?? args.self.dtype,
  lower: ({ self }, p) => castOf(self, p.dtype, p),
});

export const copy = defineOp({
  name: "aten.copy.default",
  inPlace: true,
  mixesDevices: true,
  args: { self: tensor, src: tensor, non_blocking: ignored },
  dtype: selfDtype,
  lower({ self, src }, p) {
    const extraDims = src.shape.slice(self.shape.length).map((_, dim) => dim);
    return expand(squeeze(castOf(src, p.dtype, p), extraDims), self.shape);
  },
});

export const clone = defineOp({
  name: "aten.clone.default",
  aliases: ["aten.lift_fresh_copy.default"],
  args: { self: tensor },
  dtype: selfDtype,
  lower: ({ self }) => self,
});

export const item = defineOp({
  name: "aten._local_scalar_dense.default",
  returns: "scalar",
  args: { self: tensor },
  dtype: selfDtype,
  lower({ self }) {
    const count = elementCount(self.shape);
    if (count === 1) return { ...self, shape: [], strides: [] };
    throw new Misuse(`a tensor of ${count} elements is not a number: index or reduce it first`);
  },
});
