import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import type { Tensor } from "../tensor";
import type { Primitives } from "./builder";

export const tanhSlope = (y: View, p: Primitives): View => p.sub(1, p.mul(y, y));

const GELU_SCALE = Math.sqrt(2 / Math.PI);
const GELU_CUBIC = 0.044715;

/** The function in (-1, 1) that gates GELU, and its derivative. */
export function geluGate(x: View, approximate: string, p: Primitives): { gate: View; slope: View } {
  const square = p.mul(x, x);
  if (approximate === "none") {
    const slope = p.mul(p.exp(p.mul(square, -0.5)), GELU_SCALE);
    // oneDNN's erf is a difference from 1, so its error stays up to 9 roundoffs of 1 even near 0.
    const size = p.sub(p.erfc(p.mul(p.abs(x), -Math.SQRT1_2)), 1);
    return { gate: p.copysign(size, x), slope };
  }
  if (approximate !== "tanh") {
    throw new Misuse(`approximate must be "none" or "tanh", not "${approximate}"`);
  }
  const gate = p.tanh(p.mul(p.add(x, p.mul(p.mul(square, x), GELU_CUBIC)), GELU_SCALE));
  const innerSlope = p.mul(p.add(1, p.mul(square, 3 * GELU_CUBIC)), GELU_SCALE);
  return { gate, slope: p.mul(tanhSlope(gate, p), innerSlope) };
}

export function geluOf(x: View, approximate: string, p: Primitives): View {
  return p.mul(p.mul(x, 0.5), p.add(1, geluGate(x, approximate, p).gate));
}

/** GELU fused into a matrix product of `operand`. CUDA's is the tanh approximation. */
export function fusedGeluOf(x: View, operand: Tensor, p: Primitives): View {
  return geluOf(x, operand.argument.device === "cpu" ? "none" : "tanh", p);
}
