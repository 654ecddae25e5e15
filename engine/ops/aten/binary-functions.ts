/** Elementwise functions of two tensors, beyond the four of arithmetic. */
import { type Dtype, isFloat } from "../../../kernels/dtype";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { isInfinite } from "../lowering/formulas";
import { type Pair, pair, promoted, promotedPair, promotedToFloat } from "../lowering/operands";
import { unspecifiedWhere } from "../lowering/unspecified";
import { operand, tensor } from "../parameters";
import { type Defaults, requireFloat, resultType, sharedDtype } from "../promotion";

function defineBinary(
  name: string,
  dtype: (args: Pair, defaults: Defaults) => Dtype,
  formula: (a: View, b: View, p: Builder) => View,
) {
  return defineOp({
    name: `aten.${name}.default`,
    out: [`aten.${name}.out`],
    args: pair,
    dtype,
    lower: (args, p) => formula(...promotedPair(args, p), p),
  });
}

function onlyFloat(args: Pair, defaults: Defaults): Dtype {
  return requireFloat(promoted(args, defaults));
}

/** A root differs from `pow` at -0 and -inf. In float16, CUDA takes the root and the CPU does not. */
function rootOf(x: View, root: View, p: Builder): View {
  if (p.dtype !== "float16") return root;
  return unspecifiedWhere(p.and(p.signbit(x), p.or(p.eq(x, 0), isInfinite(x, p))), root);
}

/** PyTorch's own shortcuts. */
const powerShortcuts = new Map<number, (x: View, p: Builder) => View>([
  [1, (x) => x],
  // CUDA's foreach kernel calls powf all the same. The product by 1 allows for its error.
  [2, (x, p) => p.mul(p.mul(x, x), 1)],
  [3, (x, p) => p.mul(p.mul(x, x), x)],
  [0.5, (x, p) => rootOf(x, p.sqrt(x), p)],
  [-0.5, (x, p) => rootOf(x, p.div(1, p.sqrt(x)), p)],
  [-1, (x, p) => p.div(1, x)],
  [-2, (x, p) => p.div(1, p.mul(x, x))],
]);

export const pow = defineOp({
  name: "aten.pow.Tensor_Tensor",
  aliases: ["aten.pow.Tensor_Scalar", "aten.pow.Scalar"],
  inPlace: ["aten.pow_.Tensor", "aten.pow_.Scalar"],
  out: ["aten.pow.Tensor_Tensor_out", "aten.pow.Tensor_Scalar_out", "aten.pow.Scalar_out"],
  args: { self: operand, exponent: operand },
  dtype: ({ self, exponent }, defaults) => resultType([self, exponent], defaults),
  lower({ self, exponent }, p) {
    const base = p.promote(self, p.dtype);
    if (typeof exponent !== "object") {
      if (!isFloat(p.dtype) && Number(exponent) < 0) {
        throw new Misuse("integers cannot be raised to a negative power: cast to a float first");
      }
      const shortcut = powerShortcuts.get(Number(exponent));
      if (shortcut) return shortcut(base, p);
    }
    return p.pow(base, p.promote(exponent, p.dtype));
  },
});

export const maximum = defineBinary("maximum", promoted, (a, b, p) => p.maximum(a, b));
export const minimum = defineBinary("minimum", promoted, (a, b, p) => p.minimum(a, b));

function unlessNan(picked: View, a: View, b: View, p: Builder): View {
  return isFloat(p.dtype) ? p.where(p.isnan(a), b, p.where(p.isnan(b), a, picked)) : picked;
}

export const fmax = defineBinary("fmax", promoted, (a, b, p) =>
  unlessNan(p.maximum(a, b), a, b, p),
);
export const fmin = defineBinary("fmin", promoted, (a, b, p) =>
  unlessNan(p.minimum(a, b), a, b, p),
);

export const atan2 = defineOp({
  ...defineBinary("atan2", promotedToFloat, (a, b, p) => p.atan2(a, b)),
  inPlace: true,
});

/** Scaled by the longer side, so that no square overflows. */
function hypotenuse(a: View, b: View, p: Builder): View {
  const longer = p.maximum(p.abs(a), p.abs(b));
  const ratio = p.div(p.minimum(p.abs(a), p.abs(b)), p.where(p.eq(longer, 0), 1, longer));
  const length = p.mul(longer, p.sqrt(p.add(1, p.mul(ratio, ratio))));
  return p.where(p.or(isInfinite(a, p), isInfinite(b, p)), Infinity, length);
}

export const hypot = defineOp({ ...defineBinary("hypot", onlyFloat, hypotenuse), inPlace: true });

/** 0 between equal infinities, where subtracting gives NaN. */
function negatedGap(a: View, b: View, p: Builder): View {
  return p.where(p.eq(a, b), 0, p.neg(p.abs(p.sub(a, b))));
}

export const logaddexp = defineBinary("logaddexp", onlyFloat, (a, b, p) =>
  p.add(p.maximum(a, b), p.log1p(p.exp(negatedGap(a, b, p)))),
);

export const logaddexp2 = defineBinary("logaddexp2", onlyFloat, (a, b, p) =>
  p.add(p.maximum(a, b), p.mul(p.log1p(p.exp2(negatedGap(a, b, p))), Math.LOG2E)),
);

export const copysign = defineOp({
  name: "aten.copysign.Tensor",
  aliases: ["aten.copysign.Scalar"],
  inPlace: true,
  out: ["aten.copysign.out", "aten.copysign.Scalar_out"],
  args: pair,
  dtype: promotedToFloat,
  lower: ({ self, other }, p) => p.copysign(p.promote(self, p.dtype), p.toFloat(other)),
});

export const xlogy = defineOp({
  name: "aten.xlogy.Tensor",
  aliases: ["aten.xlogy.Scalar_Other", "aten.xlogy.Scalar_Self"],
  inPlace: ["aten.xlogy_.Tensor", "aten.xlogy_.Scalar_Other"],
  out: ["aten.xlogy.OutTensor", "aten.xlogy.OutScalar_Other", "aten.xlogy.OutScalar_Self"],
  args: pair,
  dtype: promotedToFloat,
  lower(args, p) {
    const [x, y] = promotedPair(args, p);
    return p.where(p.and(p.eq(x, 0), p.not(p.isnan(y))), 0, p.mul(x, p.log(y)));
  },
});

export const heaviside = defineOp({
  name: "aten.heaviside.default",
  inPlace: true,
  out: ["aten.heaviside.out"],
  args: { self: tensor, values: tensor },
  dtype: ({ self, values }) => sharedDtype({ self, values }),
  lower: ({ self, values }, p) => p.where(p.eq(self, 0), values, p.gt(self, 0)),
});
