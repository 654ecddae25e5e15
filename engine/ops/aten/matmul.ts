import type { Dtype } from "../../../kernels/dtype";
import type { View } from "../../../kernels/primitives";
import { Misuse, type Scalar } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { expand, formatShape } from "../lowering/views";
import { scalar, tensor, withDefault } from "../parameters";
import { sharedDtype } from "../promotion";
import type { Tensor } from "../tensor";

const scales = { beta: withDefault(scalar, 1n), alpha: withDefault(scalar, 1n) };

function productDtype(named: Record<string, Tensor>): Dtype {
  const dtype = sharedDtype(named);
  if (dtype === "bool") throw new Misuse("bool tensors cannot be multiplied: cast them first");
  return dtype;
}

/** The product of two tensors that must both have this rank, and the same batch size. */
function product(rank: number, named: Record<string, Tensor>, p: Builder): View {
  for (const [name, { shape }] of Object.entries(named)) {
    if (shape.length === rank) continue;
    throw new Misuse(
      `${name} must be ${rank}-d, but is ${formatShape(shape)}: matmul takes any rank`,
    );
  }
  const [left, right] = Object.values(named);
  if (rank === 3 && left.shape[0] !== right.shape[0]) {
    throw new Misuse(`the batch sizes ${left.shape[0]} and ${right.shape[0]} must be equal`);
  }
  return p.matmul(left, right);
}

/** A `beta` of 0 ignores the bias, even a NaN in it. */
function withBias(
  value: View,
  { self, beta, alpha }: { self: Tensor; beta: Scalar; alpha: Scalar },
  p: Builder,
): View {
  const scale = (x: View, by: Scalar) => (Number(by) === 1 ? x : p.mul(x, p.promote(by, p.dtype)));
  const bias = expand(self, value.shape);
  return Number(beta) === 0 ? scale(value, alpha) : p.add(scale(value, alpha), scale(bias, beta));
}

export const mm = defineOp({
  name: "aten.mm.default",
  out: ["aten.mm.out"],
  args: { self: tensor, mat2: tensor },
  dtype: productDtype,
  lower: (args, p) => product(2, args, p),
});

export const bmm = defineOp({
  name: "aten.bmm.default",
  out: ["aten.bmm.out"],
  args: { self: tensor, mat2: tensor },
  dtype: productDtype,
  lower: (args, p) => product(3, args, p),
});

export const addmm = defineOp({
  name: "aten.addmm.default",
  inPlace: true,
  out: ["aten.addmm.out"],
  args: { self: tensor, mat1: tensor, mat2: tensor, ...scales },
  dtype: ({ self, mat1, mat2 }) => productDtype({ mat1, mat2, self }),
  lower: (args, p) => withBias(product(2, { mat1: args.mat1, mat2: args.mat2 }, p), args, p),
});
