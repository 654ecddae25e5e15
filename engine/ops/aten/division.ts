import { type Dtype, isFloat } from "../../../kernels/dtype";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import {
  type Pair,
  pair,
  promoted,
  promotedPair,
  promotedToFloat,
  refuseBool,
  roundedPair,
} from "../lowering/operands";
import { broadcastShapes, expand } from "../lowering/views";
import { optional, string } from "../parameters";
import type { Defaults } from "../promotion";

function numberDtype(args: Pair, defaults: Defaults): Dtype {
  return refuseBool(promoted(args, defaults));
}

function checked([a, b]: [View, View], p: Builder): [View, View] {
  if (!isFloat(p.dtype)) {
    const isNonzero = expand(p.ne(b, 0), broadcastShapes([a.shape, b.shape]));
    p.require(isNonzero, "integer division by zero: mask the zeros, or divide as floats");
  }
  return [a, b];
}

/** Where truncating went up, so that flooring differs from it. */
function opposesDivisor(rest: View, divisor: View, p: Builder): View {
  return p.and(p.ne(rest, 0), p.xor(p.lt(rest, 0), p.lt(divisor, 0)));
}

function truncatedQuotient(args: Pair, p: Builder): View {
  const quotient = p.div(...checked(promotedPair(args, p), p));
  return isFloat(p.dtype) ? p.trunc(quotient) : quotient;
}

/** Python's `//`. It goes by the exact remainder, since a / b can round up to a whole number. */
function flooredQuotient(args: Pair, p: Builder): View {
  const [a, b] = checked(promotedPair(args, p), p);
  const quotient = p.div(a, b);
  if (!isFloat(p.dtype)) return p.sub(quotient, opposesDivisor(p.rem(a, b), b, p));
  const rest = p.rem(a, b);
  const floored = p.sub(p.round(p.div(p.sub(a, rest), b)), opposesDivisor(rest, b, p));
  return p.where(p.eq(b, 0), quotient, p.copysign(floored, quotient));
}

export const div = defineOp({
  name: "aten.div.Tensor",
  aliases: ["aten.div.Scalar", "aten.div.Tensor_mode", "aten.div.Scalar_mode"],
  inPlace: true,
  out: ["aten.div.out", "aten.div.out_mode"],
  args: { ...pair, rounding_mode: optional(string) },
  dtype: (args, defaults) => (args.rounding_mode ? numberDtype : promotedToFloat)(args, defaults),
  lower(args, p) {
    const mode = args.rounding_mode;
    if (mode === null) return p.div(...promotedPair(args, p));
    if (mode === "trunc") return truncatedQuotient(args, p);
    if (mode === "floor") return flooredQuotient(args, p);
    throw new Misuse(`the rounding mode must be "trunc" or "floor", or left out, not "${mode}"`);
  },
});

export const floorDivide = defineOp({
  name: "aten.floor_divide.default",
  aliases: ["aten.floor_divide.Scalar"],
  inPlace: ["aten.floor_divide_.Tensor", "aten.floor_divide_.Scalar"],
  out: ["aten.floor_divide.out"],
  args: pair,
  dtype: numberDtype,
  lower: flooredQuotient,
});

export const fmod = defineOp({
  name: "aten.fmod.Tensor",
  aliases: ["aten.fmod.Scalar"],
  inPlace: true,
  out: ["aten.fmod.Tensor_out", "aten.fmod.Scalar_out"],
  args: pair,
  dtype: numberDtype,
  lower: (args, p) => p.rem(...checked(roundedPair(args, p), p)),
});

export const remainder = defineOp({
  name: "aten.remainder.Tensor",
  aliases: ["aten.remainder.Scalar", "aten.remainder.Scalar_Tensor"],
  inPlace: ["aten.remainder_.Tensor", "aten.remainder_.Scalar"],
  out: ["aten.remainder.Tensor_out", "aten.remainder.Scalar_out"],
  args: pair,
  dtype: numberDtype,
  lower(args, p) {
    const [a, b] = checked(roundedPair(args, p), p);
    const rest = p.rem(a, b);
    return p.where(opposesDivisor(rest, b, p), p.add(rest, b), rest);
  },
});
