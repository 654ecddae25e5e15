/** The activations that are made of straight pieces, each beside its backward op. */
import { isFloat } from "../../../kernels/dtype";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { clamped } from "../lowering/formulas";
import { floatSelf, gradientDtype, refuseBool, storedOperand } from "../lowering/operands";
import { unspecifiedWhere } from "../lowering/unspecified";
import { bool, float, scalar, tensor, withDefault } from "../parameters";
import { floatResultType, requireFloat, resultType, sharedDtype } from "../promotion";

const backward = { grad_output: tensor, self: tensor };

/** At a NaN input, PyTorch's vectorised loops and its scalar ones take different branches. */
function openAtNan(x: View, gradient: View, p: Builder): View {
  return unspecifiedWhere(p.isnan(x), gradient);
}

export const relu = defineOp({
  name: "aten.relu.default",
  inPlace: true,
  args: { self: tensor },
  dtype: ({ self }) => refuseBool(self.dtype),
  lower: ({ self }, p) => p.where(p.lt(self, 0), 0, self),
});

export const threshold = defineOp({
  name: "aten.threshold.default",
  inPlace: true,
  out: ["aten.threshold.out"],
  args: { self: tensor, threshold: scalar, value: scalar },
  dtype: ({ self }) => refuseBool(self.dtype),
  lower: ({ self, threshold: limit, value }, p) =>
    p.where(p.le(self, p.promote(limit, p.dtype)), p.convert(value, p.dtype), self),
});

export const thresholdBackward = defineOp({
  name: "aten.threshold_backward.default",
  out: ["aten.threshold_backward.grad_input"],
  args: { ...backward, threshold: scalar },
  dtype: ({ grad_output, self }, defaults) => resultType([grad_output, self], defaults),
  lower: ({ grad_output, self, threshold: limit }, p) =>
    p.where(p.le(self, p.promote(limit, p.dtype)), 0, grad_output),
});

function scaledUnlessPositive(x: View, value: View, slope: View, p: Builder): View {
  return p.where(p.gt(x, 0), value, p.mul(value, slope));
}

export const leakyRelu = defineOp({
  name: "aten.leaky_relu.default",
  inPlace: true,
  out: ["aten.leaky_relu.out"],
  args: { self: tensor, negative_slope: withDefault(float, 0.01) },
  dtype: floatSelf,
  lower: ({ self, negative_slope }, p) =>
    scaledUnlessPositive(self, self, p.toFloat(negative_slope), p),
});

export const leakyReluBackward = defineOp({
  name: "aten.leaky_relu_backward.default",
  out: ["aten.leaky_relu_backward.grad_input"],
  args: { ...backward, negative_slope: float, self_is_result: bool },
  dtype: gradientDtype,
  lower({ grad_output, self, negative_slope, self_is_result }, p) {
    if (self_is_result && negative_slope < 0) {
      throw new Misuse("with a negative slope, the in-place form has no gradient: use the other");
    }
    return scaledUnlessPositive(self, grad_output, p.toFloat(negative_slope), p);
  },
});

export const prelu = defineOp({
  name: "aten._prelu_kernel.default",
  args: { self: tensor, weight: tensor },
  dtype: ({ self, weight }) => requireFloat(sharedDtype({ self, weight })),
  lower: ({ self, weight }, p) => scaledUnlessPositive(self, self, weight, p),
});

export const preluBackward = defineOp({
  name: "aten._prelu_kernel_backward.default",
  args: { ...backward, weight: tensor },
  dtype: gradientDtype,
  lower: ({ grad_output, self, weight }, p) => [
    scaledUnlessPositive(self, grad_output, weight, p),
    p.where(p.gt(self, 0), 0, p.mul(self, grad_output)),
  ],
});

export const hardtanh = defineOp({
  name: "aten.hardtanh.default",
  inPlace: true,
  out: ["aten.hardtanh.out"],
  args: { self: tensor, min_val: withDefault(scalar, -1n), max_val: withDefault(scalar, 1n) },
  dtype: ({ self }) => refuseBool(self.dtype),
  lower({ self, min_val, max_val }, p) {
    if (p.dtype.startsWith("uint") && Math.min(Number(min_val), Number(max_val)) <= -1) {
      throw new Misuse(`${p.dtype} cannot take a negative limit: cast to a signed dtype first`);
    }
    const [low, high] = [min_val, max_val].map((limit) =>
      isFloat(p.dtype) ? p.convert(limit, p.dtype) : storedOperand(limit, p),
    );
    return clamped(self, low, high, p);
  },
});

export const hardtanhBackward = defineOp({
  name: "aten.hardtanh_backward.default",
  out: ["aten.hardtanh_backward.grad_input"],
  args: { ...backward, min_val: float, max_val: float },
  dtype: gradientDtype,
  lower({ grad_output, self, min_val, max_val }, p) {
    const isFlat = p.or(p.le(self, min_val), p.ge(self, max_val));
    return openAtNan(self, p.where(isFlat, 0, grad_output), p);
  },
});

function ramp(x: View, p: Builder): View {
  return clamped(p.add(x, 3), 0, 6, p);
}

export const hardsigmoid = defineOp({
  name: "aten.hardsigmoid.default",
  inPlace: true,
  out: ["aten.hardsigmoid.out"],
  args: { self: tensor },
  dtype: floatSelf,
  lower: ({ self }, p) => p.div(ramp(self, p), 6),
});

export const hardsigmoidBackward = defineOp({
  name: "aten.hardsigmoid_backward.default",
  out: ["aten.hardsigmoid_backward.grad_input"],
  args: backward,
  dtype: gradientDtype,
  lower: ({ grad_output, self }, p) => p.where(p.lt(p.abs(self), 3), p.div(grad_output, 6), 0),
});

export const hardswish = defineOp({
  name: "aten.hardswish.default",
  inPlace: true,
  out: ["aten.hardswish.out"],
  args: { self: tensor },
  dtype: floatSelf,
  lower: ({ self }, p) => p.div(p.mul(self, ramp(self, p)), 6),
});

export const hardswishBackward = defineOp({
  name: "aten.hardswish_backward.default",
  args: backward,
  dtype: gradientDtype,
  lower({ grad_output, self }, p) {
    const curved = p.mul(grad_output, p.add(p.div(self, 3), 0.5));
    const gradient = p.where(p.le(self, -3), 0, p.where(p.lt(self, 3), curved, grad_output));
    // Older versions of PyTorch count the two corners to the curved piece.
    return unspecifiedWhere(p.or(p.isnan(self), p.eq(p.abs(self), 3)), gradient);
  },
});

const shrinking = { self: tensor, lambd: withDefault(float, 0.5) };

export const hardshrink = defineOp({
  name: "aten.hardshrink.default",
  out: ["aten.hardshrink.out"],
  args: shrinking,
  dtype: floatSelf,
  lower: ({ self, lambd }, p) => p.where(p.le(p.abs(self), lambd), 0, self),
});

export const softshrink = defineOp({
  name: "aten.softshrink.default",
  out: ["aten.softshrink.out"],
  args: shrinking,
  dtype: floatSelf,
  lower({ self, lambd }, p) {
    if (lambd < 0) throw new Misuse(`lambd must be 0 or more, not ${lambd}`);
    return p.sub(self, clamped(self, -lambd, lambd, p));
  },
});

export const shrinkBackward = defineOp({
  name: "aten.softshrink_backward.default",
  out: ["aten.softshrink_backward.grad_input"],
  args: { ...backward, lambd: float },
  aliases: ["aten.hardshrink_backward.default"],
  dtype: gradientDtype,
  lower: ({ grad_output, self, lambd }, p) =>
    openAtNan(self, p.where(p.le(p.abs(self), lambd), 0, grad_output), p),
});

export const dropoutBackward = defineOp({
  name: "aten.native_dropout_backward.default",
  args: { grad_output: tensor, mask: tensor, scale: float },
  dtype: ({ grad_output }, defaults) => floatResultType([grad_output], defaults),
  lower: ({ grad_output, mask, scale }, p) => p.mul(p.mul(p.toFloat(grad_output), mask), scale),
});
