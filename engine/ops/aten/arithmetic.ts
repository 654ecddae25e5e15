import { type Dtype, isFloat } from "../../../kernels/dtype";
import { Misuse, type Scalar } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import type { Loaded } from "../lowering/casts";
import { type Pair, pair, promoted, promotedPair, refuseBool } from "../lowering/operands";
import { type Operand, operand, scalar, tensor, withDefault } from "../parameters";
import { type Defaults, requireFloat, resultType, sharedDtype } from "../promotion";

const scaledPair = { ...pair, alpha: withDefault(scalar, 1n) };

function sumDtype(args: Pair & { alpha: Scalar }, defaults: Defaults): Dtype {
  const dtype = promoted(args, defaults);
  if (typeof args.alpha === "boolean" && dtype !== "bool") {
    throw new Misuse(`alpha is a bool, but the result is ${dtype}: pass a number`);
  }
  if (typeof args.alpha === "number" && !isFloat(dtype)) {
    throw new Misuse(`alpha is a float, but the result is ${dtype}: cast the tensors first`);
  }
  return dtype;
}

function differenceDtype(args: Pair & { alpha: Scalar }, defaults: Defaults): Dtype {
  const kinds = [args.self, args.other].map((side) => resultType([side], defaults));
  if (kinds.includes("bool")) {
    throw new Misuse("bool tensors cannot be subtracted: use logical xor or not, or cast first");
  }
  return sumDtype(args, defaults);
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
  dtype: sumDtype,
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
  lower: (args, p) => p.mul(...promotedPair(args, p)),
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

/** `value` is a tensor only in the `_foreach_` forms. */
const scaledTerm = {
  self: tensor,
  tensor1: tensor,
  tensor2: tensor,
  value: withDefault(operand, 1n),
};

export const addcmul = defineOp({
  name: "aten.addcmul.default",
  inPlace: true,
  out: ["aten.addcmul.out"],
  args: scaledTerm,
  dtype: ({ self, tensor1, tensor2 }, defaults) =>
    refuseBool(resultType([self, tensor1, tensor2], defaults)),
  lower({ self, tensor1, tensor2, value }, p) {
    const [base, a, b, factor] = [self, tensor1, tensor2, value].map((x) => p.promote(x, p.dtype));
    return p.add(base, p.mul(p.mul(factor, a), b));
  },
});

export const addcdiv = defineOp({
  name: "aten.addcdiv.default",
  inPlace: true,
  out: ["aten.addcdiv.out"],
  args: scaledTerm,
  dtype({ self, tensor1, tensor2 }, defaults) {
    requireFloat(resultType([tensor1, tensor2], defaults));
    return resultType([self, tensor1, tensor2], defaults);
  },
  lower({ self, tensor1, tensor2, value }, p) {
    const [base, a, b, factor] = [self, tensor1, tensor2, value].map((x) => p.promote(x, p.dtype));
    return p.add(base, p.div(p.mul(factor, a), b));
  },
});

export const lerp = defineOp({
  name: "aten.lerp.Tensor",
  aliases: ["aten.lerp.Scalar"],
  inPlace: true,
  out: ["aten.lerp.Tensor_out", "aten.lerp.Scalar_out"],
  args: { self: tensor, end: tensor, weight: operand },
  dtype({ self, end, weight }) {
    const isNumber = typeof weight !== "object" || weight.shape.length === 0;
    return requireFloat(sharedDtype({ self, end, weight: isNumber ? null : weight }));
  },
  lower({ self, end, weight }, p) {
    const share = p.promote(weight, p.dtype);
    const distance = p.sub(end, self);
    // Going from the nearer end makes the weights 0 and 1 exact.
    const fromStart = p.add(self, p.mul(share, distance));
    const fromEnd = p.sub(end, p.mul(distance, p.sub(1, share)));
    return p.where(p.lt(p.abs(share), 0.5), fromStart, fromEnd);
  },
});
