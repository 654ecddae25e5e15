/** Variances and norms. */
import type { View } from "../../../kernels/primitives";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { keepdim, overDims, type Reduction, reductionOf } from "../lowering/reduction";
import { unspecifiedWhere } from "../lowering/unspecified";
import { dtype, float, ints, optional, tensor, withDefault } from "../parameters";
import { requireFloat } from "../promotion";

export const spreads = ["var", "std", "var_mean", "std_mean"].map((name) =>
  defineOp({
    name: `aten.${name}.correction`,
    out: [`aten.${name}.correction_out`],
    args: { self: tensor, dim: optional(ints), correction: withDefault(float, 1), keepdim },
    dtype: ({ self }) => requireFloat(self.dtype),
    lower(args, p) {
      const { dims, count, shaped } = reductionOf(args);
      const mean = p.div(p.sum(args.self, dims), count);
      const deviations = p.sub(args.self, mean);
      const freedom = count === 0 ? 0 : Math.max(count - args.correction, 0);
      const variance = p.div(p.sum(p.mul(deviations, deviations), dims), freedom);
      const spread = shaped(name.startsWith("std") ? p.sqrt(variance) : variance);
      if (!name.endsWith("mean")) return spread;
      // A running mean turns an infinity into NaN or not, by the order in which a device adds.
      return [spread, shaped(unspecifiedWhere(p.eq(p.abs(mean), Infinity), mean))];
    },
  }),
);

function normOf(x: View, order: number, { dims, count }: Reduction, p: Builder): View {
  if (order === 0) return p.sum(p.ne(x, 0), dims);
  const sizes = p.abs(x);
  if (order === Infinity) return count === 0 ? p.sum(sizes, dims) : p.max(sizes, dims);
  if (order === -Infinity) return p.min(sizes, dims);
  if (order === 1 || (order === 2 && count === 1)) return p.sum(sizes, dims);
  if (order === 2) return p.sqrt(p.sum(p.mul(x, x), dims));
  return p.pow(p.sum(p.pow(sizes, order), dims), 1 / order);
}

const order = withDefault(float, 2);
const normOptions = { dim: overDims.dim, keepdim, dtype: optional(dtype) };

export const vectorNorm = defineOp({
  name: "aten.linalg_vector_norm.default",
  out: ["aten.linalg_vector_norm.out"],
  args: { self: tensor, ord: order, ...normOptions },
  dtype: (args) => requireFloat(args.dtype ?? args.self.dtype),
  lower(args, p) {
    const reduction = reductionOf(args);
    return reduction.shaped(normOf(p.promote(args.self, p.dtype), args.ord, reduction, p));
  },
});

export const norm = defineOp({
  name: "aten.norm.ScalarOpt_dim_dtype",
  aliases: ["aten.norm.ScalarOpt_dim", "aten.norm.ScalarOpt_dtype", "aten.norm.Scalar"],
  out: ["aten.norm.out", "aten.norm.dtype_out"],
  args: { self: tensor, p: order, ...normOptions },
  dtype: (args, defaults) => vectorNorm.dtype({ ...args, ord: args.p }, defaults),
  lower: (args, p) => vectorNorm.lower({ ...args, ord: args.p }, p),
});
