import { isFloat } from "../../../kernels/dtype";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import { overDims, reductionOf, totalDtype } from "../lowering/reduction";
import { diagonal, squeeze } from "../lowering/views";
import { dtype, ints, optional, tensor } from "../parameters";
import { floatResultType, requireFloat } from "../promotion";

const overDimsAs = { ...overDims, dtype: optional(dtype) };

export const sum = defineOp({
  name: "aten.sum.dim_IntList",
  aliases: ["aten.sum.default"],
  out: ["aten.sum.IntList_out", "aten.sum.out"],
  outSetsDtype: true,
  args: overDimsAs,
  dtype: totalDtype,
  lower(args, p) {
    const { dims, shaped } = reductionOf(args);
    return shaped(p.sum(p.promote(args.self, p.dtype), dims));
  },
});

export const nansum = defineOp({
  name: "aten.nansum.default",
  out: ["aten.nansum.out"],
  outSetsDtype: true,
  args: overDimsAs,
  dtype: totalDtype,
  lower(args, p) {
    const { self } = args;
    const { dims, shaped } = reductionOf(args);
    const terms = p.promote(self, p.dtype);
    return shaped(p.sum(isFloat(self.dtype) ? p.where(p.isnan(self), 0, terms) : terms, dims));
  },
});

export const mean = defineOp({
  name: "aten.mean.dim",
  aliases: ["aten.mean.default"],
  out: ["aten.mean.out", "aten.mean.dtype_out"],
  outSetsDtype: true,
  args: overDimsAs,
  dtype: (args) => requireFloat(args.dtype ?? args.self.dtype),
  lower(args, p) {
    const { dims, count, shaped } = reductionOf(args);
    // On the CPU, a 16-bit mean sums its input as it is, and on CUDA it casts that first.
    const terms = p.mul(p.toFloat(args.self), 1);
    const isCast = args.self.dtype !== p.dtype;
    return shaped(p.div(p.sum(isCast ? terms : args.self, dims), count));
  },
});

export const prod = defineOp({
  name: "aten.prod.dim_int",
  aliases: ["aten.prod.default"],
  out: ["aten.prod.int_out", "aten.prod.out"],
  outSetsDtype: true,
  args: overDimsAs,
  dtype: totalDtype,
  lower(args, p) {
    const { dims, shaped } = reductionOf(args);
    return shaped(p.prod(p.promote(args.self, p.dtype), dims));
  },
});

export const anyAndAll = (["any", "all"] as const).map((name) =>
  defineOp({
    name: `aten.${name}.dims`,
    aliases: [`aten.${name}.dim`, `aten.${name}.default`],
    out: [`aten.${name}.dims_out`, `aten.${name}.out`, `aten.${name}.all_out`],
    args: overDims,
    dtype: ({ self }) => (self.dtype === "uint8" ? "uint8" : "bool"),
    lower(args, p) {
      const truths = p.ne(args.self, 0);
      // Unlike other reductions, these take an empty list to mean no dimension.
      if (args.dim?.length === 0) return truths;
      const { dims, count, shaped } = reductionOf(args);
      const found = p.sum(truths, dims);
      return shaped(name === "any" ? p.gt(found, 0) : p.eq(found, count));
    },
  }),
);

export const countNonzero = defineOp({
  name: "aten.count_nonzero.dim_IntList",
  aliases: ["aten.count_nonzero.default"],
  args: { self: tensor, dim: optional(ints) },
  dtype: () => "int64",
  lower(args, p) {
    const { dims, shaped } = reductionOf({ ...args, keepdim: false });
    return shaped(p.sum(p.ne(args.self, 0), dims));
  },
});

export const logsumexp = defineOp({
  name: "aten.logsumexp.default",
  out: ["aten.logsumexp.out"],
  args: overDims,
  dtype: ({ self }, defaults) => floatResultType([self], defaults),
  lower(args, p) {
    const { dims, count, shaped } = reductionOf(args);
    const x = p.promote(args.self, p.dtype);
    const greatest = count === 0 ? p.toFloat(0) : p.max(x, dims);
    const shift = p.where(p.eq(p.abs(greatest), Infinity), 0, greatest);
    return shaped(p.add(p.log(p.sum(p.exp(p.sub(x, shift)), dims)), shift));
  },
});

export const trace = defineOp({
  name: "aten.trace.default",
  args: { self: tensor },
  dtype: ({ self }) => totalDtype({ self, dtype: null }),
  lower({ self }, p) {
    const rank = self.shape.length;
    if (rank !== 2) throw new Misuse(`it needs a matrix, but got ${rank} dimensions`);
    return squeeze(p.sum(p.promote(diagonal(self, 0, 0, 1), p.dtype)), [0]);
  },
});
