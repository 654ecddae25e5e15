/** Elementwise formulas that several ops share. */
import { floatFormats } from "../../../kernels/float-format";
import type { View } from "../../../kernels/primitives";
import type { Builder, Primitives } from "./builder";
import type { Input } from "./casts";

const FIRST_OVERFLOW = Math.fround(-Math.log(floatFormats.float32.max));

export function isInfinite(x: View, p: Primitives): View {
  return p.eq(p.abs(p.toFloat(x)), Infinity);
}

export function isFinite(x: View, p: Primitives): View {
  return p.lt(p.abs(p.toFloat(x)), Infinity);
}

/** NaN anywhere gives NaN, and `high` wins where the limits cross. */
export function clamped(x: Input, low: Input, high: Input, p: Primitives): View {
  return p.minimum(p.maximum(x, low), high);
}

/**
 * 1 + e⁻ˣ. PyTorch's float32 kernels overflow here, and so give a sigmoid of 0 where the true one
 * is subnormal. The reference follows them, or it would call every saturated sigmoid wrong.
 */
export function sigmoidDivisor(x: View, p: Builder): View {
  const divisor = p.add(1, p.exp(p.neg(x)));
  if (p.dtype === "float64" || p.float === "float32") return divisor;
  return p.where(p.le(x, FIRST_OVERFLOW), Infinity, divisor);
}

export function sigmoidOf(x: View, p: Builder): View {
  return p.div(1, sigmoidDivisor(x, p));
}

export function logSigmoidOf(x: View, p: Primitives): View {
  return p.sub(p.minimum(x, 0), p.log1p(p.exp(p.neg(p.abs(x)))));
}
