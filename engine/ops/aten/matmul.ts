import type { Dtype } from "../../../kernels/dtype";
import type { View } from "../../../kernels/primitives";
import { Misuse, type Scalar } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { fusedGeluOf } from "../lowering/gelu";
import { linearOf, matrixProduct, plusBias } from "../lowering/products";
import { expand, formatShape, squeeze, unsqueeze } from "../lowering/views";
import { bool, dtype, optional, scalar, tensor, withDefault } from "../parameters";
import { promoteTypes, requireFloat, sharedDtype } from "../promotion";
import type { Tensor } from "../tensor";

const scales = { beta: withDefault(scalar, 1n), alpha: withDefault(scalar, 1n) };

function productDtype(named: Record<string, Tensor | null>): Dtype {
  const shared = sharedDtype(named);
  if (shared === "bool") throw new Misuse("bool tensors cannot be multiplied: cast them first");
  return shared;
}

/** The dtype of an `out_dtype` overload, which can keep the accumulator's precision. */
function widenedDtype(named: Record<string, Tensor>, wanted: Dtype): Dtype {
  const shared = productDtype(named);
  const isNarrow = shared === "float16" || shared === "bfloat16";
  if (wanted === shared || (isNarrow && wanted === "float32")) return wanted;
  throw new Misuse(`out_dtype cannot be ${wanted}: pass ${shared}, or float32 for 16-bit floats`);
}

function requireRanks(ranks: readonly number[], named: Record<string, Tensor>): void {
  Object.entries(named).forEach(([name, { shape }], i) => {
    if (shape.length === ranks[i]) return;
    throw new Misuse(
      `${name} must be ${ranks[i]}-d, but is ${formatShape(shape)}: matmul takes any rank`,
    );
  });
}

/** The product of two tensors that must have these ranks, and the same batch size. */
function product(ranks: readonly number[], named: Record<string, Tensor>, p: Builder): View {
  requireRanks(ranks, named);
  const [left, right] = Object.values(named);
  if (ranks[0] === 3 && left.shape[0] !== right.shape[0]) {
    throw new Misuse(`the batch sizes ${left.shape[0]} and ${right.shape[0]} must be equal`);
  }
  return matrixProduct(left, right, p);
}

/** A `beta` of 0 ignores the bias, even a NaN in it. */
function withBias(
  value: View,
  { self, beta, alpha }: { self: View; beta: Scalar; alpha: Scalar },
  p: Builder,
): View {
  const scale = (x: View, by: Scalar) => (Number(by) === 1 ? x : p.mul(x, p.promote(by, p.dtype)));
  const bias = expand(self, value.shape);
  return Number(beta) === 0
    ? scale(value, alpha)
    : plusBias(scale(value, alpha), scale(bias, beta), p);
}

export const matrixProducts = Object.entries({ mm: [2, 2], bmm: [3, 3] }).flatMap(
  ([name, ranks]) => [
    defineOp({
      name: `aten.${name}.default`,
      out: [`aten.${name}.out`],
      args: { self: tensor, mat2: tensor },
      dtype: productDtype,
      lower: (args, p) => product(ranks, args, p),
    }),
    defineOp({
      name: `aten.${name}.dtype`,
      out: [`aten.${name}.dtype_out`],
      args: { self: tensor, mat2: tensor, out_dtype: dtype },
      dtype: ({ self, mat2, out_dtype }) => widenedDtype({ self, mat2 }, out_dtype),
      lower: ({ self, mat2 }, p) => product(ranks, { self, mat2 }, p),
    }),
  ],
);

const biased = { self: tensor, mat1: tensor, mat2: tensor };

export const biasedProducts = Object.entries({ addmm: [2, 2], baddbmm: [3, 3] }).flatMap(
  ([name, ranks]) => [
    defineOp({
      name: `aten.${name}.default`,
      inPlace: true,
      out: [`aten.${name}.out`],
      args: { ...biased, ...scales },
      dtype: ({ self, mat1, mat2 }) => productDtype({ mat1, mat2, self }),
      lower: ({ mat1, mat2, ...bias }, p) => withBias(product(ranks, { mat1, mat2 }, p), bias, p),
    }),
    defineOp({
      name: `aten.${name}.dtype`,
      out: [`aten.${name}.dtype_out`],
      args: { ...biased, out_dtype: dtype, ...scales },
      dtype: ({ mat1, mat2, out_dtype }) => widenedDtype({ mat1, mat2 }, out_dtype),
      lower: ({ mat1, mat2, ...bias }, p) => withBias(product(ranks, { mat1, mat2 }, p), bias, p),
    }),
  ],
);

export const addmmActivation = defineOp({
  name: "aten._addmm_activation.default",
  out: ["aten._addmm_activation.out"],
  args: { ...biased, ...scales, use_gelu: withDefault(bool, false) },
  dtype({ self, mat1, mat2, use_gelu }) {
    const shared = productDtype({ mat1, mat2, self });
    return use_gelu ? requireFloat(shared) : shared;
  },
  lower({ mat1, mat2, use_gelu, ...bias }, p) {
    const value = withBias(product([2, 2], { mat1, mat2 }, p), bias, p);
    return use_gelu ? fusedGeluOf(value, mat1, p) : p.maximum(value, 0);
  },
});

export const addbmm = defineOp({
  name: "aten.addbmm.default",
  inPlace: true,
  out: ["aten.addbmm.out"],
  args: { self: tensor, batch1: tensor, batch2: tensor, ...scales },
  dtype: ({ self, batch1, batch2 }) => productDtype({ batch1, batch2, self }),
  lower({ batch1, batch2, ...bias }, p) {
    const total = p.sum(product([3, 3], { batch1, batch2 }, p), 0);
    return withBias(squeeze(total, [0]), bias, p);
  },
});

export const mv = defineOp({
  name: "aten.mv.default",
  out: ["aten.mv.out"],
  args: { self: tensor, vec: tensor },
  dtype: productDtype,
  lower: (args, p) => product([2, 1], args, p),
});

export const addmv = defineOp({
  name: "aten.addmv.default",
  inPlace: true,
  out: ["aten.addmv.out"],
  args: { self: tensor, mat: tensor, vec: tensor, ...scales },
  dtype: ({ self, mat, vec }) => productDtype({ mat, vec, self }),
  lower: ({ mat, vec, ...bias }, p) => withBias(product([2, 1], { mat, vec }, p), bias, p),
});

export const dot = defineOp({
  name: "aten.dot.default",
  aliases: ["aten.vdot.default"],
  out: ["aten.dot.out", "aten.vdot.out"],
  args: { self: tensor, other: tensor },
  dtype: productDtype,
  lower: (args, p) => product([1, 1], args, p),
});

export const addr = defineOp({
  name: "aten.addr.default",
  inPlace: true,
  out: ["aten.addr.out"],
  args: { self: tensor, vec1: tensor, vec2: tensor, ...scales },
  dtype: ({ self, vec1, vec2 }) => [self.dtype, vec1.dtype, vec2.dtype].reduce(promoteTypes),
  lower({ self, vec1, vec2, beta, alpha }, p) {
    requireRanks([1, 1], { vec1, vec2 });
    const [bias, column, row] = [self, vec1, vec2].map((x) => p.promote(x, p.dtype));
    return withBias(p.mul(unsqueeze(column, 1), row), { self: bias, beta, alpha }, p);
  },
});

export const intMm = defineOp({
  name: "aten._int_mm.default",
  out: ["aten._int_mm.out"],
  args: { self: tensor, mat2: tensor },
  dtype({ self, mat2 }) {
    if (["int8", "uint8"].includes(self.dtype) && mat2.dtype === "int8") return "int32";
    throw new Misuse(`it needs int8, but got ${self.dtype} and ${mat2.dtype}: cast them first`);
  },
  lower: (args, p) => product([2, 2], args, p),
});

export const matmul = defineOp({
  name: "aten.matmul.default",
  out: ["aten.matmul.out"],
  args: { self: tensor, other: tensor },
  dtype: productDtype,
  lower: ({ self, other }, p) => matrixProduct(self, other, p),
});

export const linear = defineOp({
  name: "aten.linear.default",
  out: ["aten.linear.out"],
  args: { input: tensor, weight: tensor, bias: optional(tensor) },
  dtype: productDtype,
  lower: ({ input, weight, bias }, p) => linearOf(input, weight, bias, p),
});
