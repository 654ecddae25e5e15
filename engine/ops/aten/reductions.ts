import { type Dtype, isFloat } from "../../../kernels/dtype";
import { elementCount } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { defineOp } from "../definition";
import { reducedDims, squeeze } from "../lowering/views";
import { bool, dtype, ints, optional, tensor, withDefault } from "../parameters";
import { requireFloat } from "../promotion";
import type { Tensor } from "../tensor";

const overDims = { self: tensor, dim: optional(ints), keepdim: withDefault(bool, false) };

function sumDtype(args: { self: Tensor; dtype: Dtype | null }): Dtype {
  return args.dtype ?? (isFloat(args.self.dtype) ? args.self.dtype : "int64");
}

function shaped(reduced: View, dims: readonly number[], keepdim: boolean): View {
  return keepdim ? reduced : squeeze(reduced, dims);
}

export const sum = defineOp({
  name: "aten.sum.dim_IntList",
  aliases: ["aten.sum.default"],
  out: ["aten.sum.IntList_out"],
  args: { ...overDims, dtype: optional(dtype) },
  dtype: sumDtype,
  lower({ self, dim, keepdim }, p) {
    const dims = reducedDims(self, dim);
    return shaped(p.sum(p.promote(self, p.dtype), dims), dims, keepdim);
  },
});

export const mean = defineOp({
  name: "aten.mean.dim",
  aliases: ["aten.mean.default"],
  out: ["aten.mean.out"],
  args: { ...overDims, dtype: optional(dtype) },
  dtype: (args) => requireFloat(args.dtype ?? args.self.dtype),
  lower({ self, dim, keepdim }, p) {
    const dims = reducedDims(self, dim);
    const count = elementCount(dims.map((reduced) => self.shape[reduced]));
    return shaped(p.div(p.sum(p.promote(self, p.dtype), dims), count), dims, keepdim);
  },
});
