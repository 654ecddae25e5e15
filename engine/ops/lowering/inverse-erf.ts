import type { Dtype } from "../../../kernels/dtype";
import type { View } from "../../../kernels/primitives";
import type { Builder } from "./builder";

/** Winitzki's approximation of erfinv on [0, 1), good to 0.2%. */
function roughErfinv(y: View, p: Builder): View {
  const a = 0.147;
  const logarithm = p.log1p(p.neg(p.mul(y, y)));
  const middle = p.add(p.mul(logarithm, 0.5), 2 / (Math.PI * a));
  const excess = p.div(logarithm, -a);
  return p.sqrt(p.div(excess, p.add(p.sqrt(p.add(p.mul(middle, middle), excess)), middle)));
}

/** Each of Halley's steps triples the correct digits, and widens the allowance. */
const halleySteps: Partial<Record<Dtype, number>> = { float32: 2, float64: 3 };

export function inverseErf(signed: View, p: Builder): View {
  const y = p.abs(signed);
  let x = roughErfinv(y, p);
  for (let step = 0; step < (halleySteps[p.dtype] ?? 1); step++) {
    const miss = p.where(p.lt(y, 0.5), p.sub(p.erf(x), y), p.sub(p.sub(1, y), p.erfc(x)));
    const slope = p.mul(p.exp(p.neg(p.mul(x, x))), 2 / Math.sqrt(Math.PI));
    x = p.sub(x, p.div(miss, p.add(slope, p.mul(x, miss))));
  }
  return p.copysign(p.where(p.eq(y, 1), Infinity, x), signed);
}
