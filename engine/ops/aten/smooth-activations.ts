/** The curved activations, each beside its backward op. They are lowered as PyTorch computes them. */
import type { Dtype } from "../../../kernels/dtype";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { logSigmoidOf, sigmoidDivisor, sigmoidOf } from "../lowering/formulas";
import { geluGate, geluOf, tanhSlope } from "../lowering/gelu";
import { floatSelf, gradientDtype } from "../lowering/operands";
import { unspecifiedWhere } from "../lowering/unspecified";
import { narrow, wrapDim } from "../lowering/views";
import { bool, float, ignored, int, optional, string, tensor, withDefault } from "../parameters";
import type { Defaults } from "../promotion";
import type { Tensor } from "../tensor";

const backward = { grad_output: tensor, self: tensor };
const fromOutput = { grad_output: tensor, output: tensor };

/** The slope is held in float32, where a tiny one is 0 and so makes an infinite gradient NaN. */
function chained(gradient: View, slope: View, p: Builder): View {
  return p.mul(gradient, p.dtype === "float64" ? slope : p.convert(slope, "float32"));
}

function fromOutputDtype(args: { grad_output: Tensor; output: Tensor }, defaults: Defaults): Dtype {
  return gradientDtype({ grad_output: args.grad_output, self: args.output }, defaults);
}

const sigmoidSlope = (y: View, p: Builder): View => p.mul(p.sub(1, y), y);

export const tanhBackward = defineOp({
  name: "aten.tanh_backward.default",
  out: ["aten.tanh_backward.grad_input"],
  args: fromOutput,
  dtype: fromOutputDtype,
  lower: ({ grad_output, output }, p) => p.mul(grad_output, tanhSlope(output, p)),
});

export const sigmoidBackward = defineOp({
  name: "aten.sigmoid_backward.default",
  out: ["aten.sigmoid_backward.grad_input"],
  args: fromOutput,
  dtype: fromOutputDtype,
  lower: ({ grad_output, output }, p) => p.mul(p.mul(grad_output, p.sub(1, output)), output),
});

export const logitBackward = defineOp({
  name: "aten.logit_backward.default",
  out: ["aten.logit_backward.grad_input"],
  args: { ...backward, eps: optional(float) },
  dtype: gradientDtype,
  lower({ grad_output, self, eps }, p) {
    const [margin, outside] = eps === null || eps < 0 ? [0, NaN] : [eps, 0];
    const isOutside = p.or(p.lt(self, margin), p.gt(self, 1 - margin));
    const gradient = p.where(isOutside, outside, p.div(grad_output, sigmoidSlope(self, p)));
    // PyTorch's vectorised loop and its scalar one disagree at NaN, and on the sign at -0.
    const isOpen = p.or(p.isnan(self), p.and(p.eq(self, 0), p.signbit(self)));
    return unspecifiedWhere(isOpen, gradient);
  },
});

export const gelu = defineOp({
  name: "aten.gelu.default",
  inPlace: true,
  out: ["aten.gelu.out"],
  args: { self: tensor, approximate: withDefault(string, "none") },
  dtype: floatSelf,
  lower: ({ self, approximate }, p) => geluOf(self, approximate, p),
});

export const geluBackward = defineOp({
  name: "aten.gelu_backward.default",
  out: ["aten.gelu_backward.grad_input"],
  args: { ...backward, approximate: withDefault(string, "none") },
  dtype: gradientDtype,
  lower({ grad_output, self, approximate }, p) {
    const { gate, slope } = geluGate(self, approximate, p);
    return chained(grad_output, p.mul(p.add(p.add(1, gate), p.mul(self, slope)), 0.5), p);
  },
});

export const silu = defineOp({
  name: "aten.silu.default",
  inPlace: true,
  out: ["aten.silu.out"],
  args: { self: tensor },
  dtype: floatSelf,
  lower: ({ self }, p) => p.div(self, sigmoidDivisor(self, p)),
});

export const siluBackward = defineOp({
  name: "aten.silu_backward.default",
  out: ["aten.silu_backward.grad_input"],
  args: backward,
  dtype: gradientDtype,
  lower({ grad_output, self }, p) {
    const gate = sigmoidOf(self, p);
    return p.mul(p.mul(grad_output, gate), p.add(1, p.mul(self, p.sub(1, gate))));
  },
});

const mishGate = (x: View, p: Builder): View => p.tanh(p.log1p(p.exp(x)));

export const mish = defineOp({
  name: "aten.mish.default",
  inPlace: true,
  out: ["aten.mish.out"],
  args: { self: tensor },
  dtype: floatSelf,
  lower: ({ self }, p) => p.mul(self, mishGate(self, p)),
});

export const mishBackward = defineOp({
  name: "aten.mish_backward.default",
  args: backward,
  dtype: gradientDtype,
  lower({ grad_output, self }, p) {
    const gate = mishGate(self, p);
    const throughGate = p.mul(p.mul(self, sigmoidOf(self, p)), tanhSlope(gate, p));
    return chained(grad_output, p.add(gate, throughGate), p);
  },
});

function eluOf(x: View, alpha: number, scale: number, inputScale: number, p: Builder): View {
  const curved = p.mul(p.expm1(p.mul(x, inputScale)), alpha * scale);
  return p.where(p.gt(x, 0), p.mul(x, scale), curved);
}

const one = withDefault(float, 1);

export const elu = defineOp({
  name: "aten.elu.default",
  inPlace: true,
  out: ["aten.elu.out"],
  args: { self: tensor, alpha: one, scale: one, input_scale: one },
  dtype: floatSelf,
  lower: ({ self, alpha, scale, input_scale }, p) => eluOf(self, alpha, scale, input_scale, p),
});

export const celu = defineOp({
  name: "aten.celu.default",
  inPlace: true,
  args: { self: tensor, alpha: one },
  dtype: floatSelf,
  lower({ self, alpha }, p) {
    if (alpha === 0) throw new Misuse("alpha cannot be 0, since the input is divided by it");
    return eluOf(self, alpha, 1, 1 / alpha, p);
  },
});

export const eluBackward = defineOp({
  name: "aten.elu_backward.default",
  out: ["aten.elu_backward.grad_input"],
  args: {
    grad_output: tensor,
    alpha: float,
    scale: float,
    input_scale: float,
    is_result: bool,
    self_or_result: tensor,
  },
  dtype: ({ grad_output, self_or_result: self }, defaults) =>
    gradientDtype({ grad_output, self }, defaults),
  lower({ grad_output, alpha, scale, input_scale, is_result, self_or_result: x }, p) {
    const aboveFloor = is_result
      ? p.add(x, alpha * scale)
      : p.mul(p.exp(p.mul(x, input_scale)), alpha * scale);
    const slope = p.where(p.le(x, 0), p.mul(aboveFloor, input_scale), scale);
    // PyTorch's vectorised loop and its scalar one take different branches at a NaN.
    return unspecifiedWhere(p.isnan(x), p.mul(grad_output, slope));
  },
});

export const softplus = defineOp({
  name: "aten.softplus.default",
  out: ["aten.softplus.out"],
  args: { self: tensor, beta: one, threshold: withDefault(float, 20) },
  dtype: floatSelf,
  lower({ self, beta, threshold }, p) {
    const scaled = p.mul(self, beta);
    return p.where(p.gt(scaled, threshold), self, p.div(p.log1p(p.exp(scaled)), beta));
  },
});

export const softplusBackward = defineOp({
  name: "aten.softplus_backward.default",
  out: ["aten.softplus_backward.grad_input"],
  args: { ...backward, beta: float, threshold: float },
  dtype: gradientDtype,
  lower({ grad_output, self, beta, threshold }, p) {
    const scaled = p.mul(self, beta);
    const power = p.exp(scaled);
    const curved = p.div(p.mul(grad_output, power), p.add(power, 1));
    return p.where(p.gt(scaled, threshold), grad_output, curved);
  },
});

export const logSigmoid = defineOp({
  name: "aten.log_sigmoid_forward.default",
  out: ["aten.log_sigmoid_forward.output"],
  args: { self: tensor },
  dtype: floatSelf,
  // The second output is scratch space on the CPU, and empty on CUDA.
  lower: ({ self }, p) => [logSigmoidOf(self, p), null],
});

export const logSigmoidBackward = defineOp({
  name: "aten.log_sigmoid_backward.default",
  out: ["aten.log_sigmoid_backward.grad_input"],
  args: { ...backward, buffer: ignored },
  dtype: gradientDtype,
  lower({ grad_output, self }, p) {
    const power = p.exp(p.neg(p.abs(self)));
    const tail = p.div(power, p.add(1, power));
    return chained(grad_output, p.where(p.lt(self, 0), p.sub(1, tail), tail), p);
  },
});

function gluHalves(self: Tensor, at: number) {
  const dim = wrapDim(at, self.shape.length);
  const size = self.shape.at(dim) ?? 1;
  if (size % 2 !== 0) {
    throw new Misuse(`dimension ${dim} is cut in half, so its size must be even, not ${size}`);
  }
  const half = size / 2;
  return { dim, half, value: narrow(self, dim, 0, half), gate: narrow(self, dim, half, half) };
}

export const glu = defineOp({
  name: "aten.glu.default",
  out: ["aten.glu.out"],
  args: { self: tensor, dim: withDefault(int, -1) },
  dtype: floatSelf,
  lower({ self, dim }, p) {
    const { value, gate } = gluHalves(self, dim);
    return p.mul(value, sigmoidOf(gate, p));
  },
});

export const gluBackward = defineOp({
  name: "aten.glu_backward.default",
  out: ["aten.glu_backward.grad_input"],
  args: { ...backward, dim: int },
  dtype: floatSelf,
  lower({ grad_output, self, dim: at }, p) {
    const { dim, half, value, gate } = gluHalves(self, at);
    const opening = sigmoidOf(gate, p);
    const ofGate = p.mul(p.mul(sigmoidSlope(opening, p), value), grad_output);
    return p.assemble(self.shape, p.dtype, 0, [
      { source: p.mul(grad_output, opening), place: (whole) => narrow(whole, dim, 0, half) },
      { source: ofGate, place: (whole) => narrow(whole, dim, half, half) },
    ]);
  },
});
