import type { Dtype } from "../../../kernels/dtype";
import { Misuse, type Scalar } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import type { Loaded } from "../lowering/casts";
import { type Operand, operand, scalar, tensor, withDefault } from "../parameters";
import { type Defaults, floatResultType, resultType } from "../promotion";

interface Pair {
  self: Operand;
  other: Operand;
}

const pair = { self: operand, other: operand };
const scaledPair = { ...pair, alpha: withDefault(scalar, 1n) };

function promoted({ self, other }: Pair, defaults: Defaults): Dtype {
  return resultType([self, other], defaults);
}

function differenceDtype(args: Pair, defaults: Defaults): Dtype {
  const kinds = [args.self, args.other].map((side) => resultType([side], defaults));
  if (kinds.includes("bool")) {
    throw new Misuse("bool tensors cannot be subtracted: use logical xor or not, or cast first");
  }
  return promoted(args, defaults);
}

function scaled(x: Operand, alpha: Scalar, p: Builder): Loaded {
  const value = p.promote(x, p.dtype);
  return Number(alpha) === 1 ? value : p.mul(value, p.promote(alpha, p.dtype));
}

export const add = defineOp({
  name: "aten.add.Tensor",
  aliases: ["aten.add.Scalar"],
  inPlace: true,
  out: ["aten.add.out"],
  args: scaledPair,
  dtype: promoted,
  lower: ({ self, other, alpha }, p) => p.add(p.promote(self, p.dtype), scaled(other, alpha, p)),
});

export const sub = defineOp({
  name: "aten.sub.Tensor",
  aliases: ["aten.sub.Scalar"],
  inPlace: true,
  out: ["aten.sub.out"],
  args: scaledPair,
  dtype: differenceDtype,
  lower: ({ self, other, alpha }, p) => p.sub(p.promote(self, p.dtype), scaled(other, alpha, p)),
});

export const rsub = defineOp({
  name: "aten.rsub.Tensor",
  aliases: ["aten.rsub.Scalar"],
  args: scaledPair,
  dtype: differenceDtype,
  lower: ({ self, other, alpha }, p) => p.sub(p.promote(other, p.dtype), scaled(self, alpha, p)),
});

export const mul = defineOp({
  name: "aten.mul.Tensor",
  aliases: ["aten.mul.Scalar"],
  inPlace: true,
  out: ["aten.mul.out"],
  args: pair,
  dtype: promoted,
  lower: ({ self, other }, p) => p.mul(p.promote(self, p.dtype), p.promote(other, p.dtype)),
});

export const div = defineOp({
  name: "aten.div.Tensor",
  aliases: ["aten.div.Scalar"],
  inPlace: true,
  out: ["aten.div.out"],
  args: pair,
  dtype: ({ self, other }, defaults) => floatResultType([self, other], defaults),
  lower: ({ self, other }, p) => p.div(p.promote(self, p.dtype), p.promote(other, p.dtype)),
});

export const neg = defineOp({
  name: "aten.neg.default",
  inPlace: true,
  out: ["aten.neg.out"],
  args: { self: tensor },
  dtype({ self }) {
    if (self.dtype === "bool") throw new Misuse("a bool tensor cannot be negated: use logical not");
    return self.dtype;
  },
  lower: ({ self }, p) => p.neg(self),
});
