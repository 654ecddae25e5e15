import { type Dtype, integerRange, isFloat } from "../../../kernels/dtype";
import { floatFormats } from "../../../kernels/float-format";
import type { View } from "../../../kernels/primitives";
import type { Primitives } from "./builder";
import { unspecifiedWhere } from "./unspecified";

/** Outside the range a cast is undefined: CPUs wrap or give the least value, and CUDA saturates. */
function toInteger(source: View, dtype: Dtype, p: Primitives): View {
  const { min, max } = integerRange(dtype);
  const whole = p.trunc(source);
  const fits = p.and(p.ge(whole, p.toFloat(min)), p.lt(whole, p.toFloat(max + 1n)));
  return unspecifiedWhere(p.not(fits), p.convert(source, dtype));
}

/** PyTorch 2.13 saturates here, where earlier versions give NaN. */
function toFiniteFloat8(source: View, p: Primitives): View {
  const { max } = floatFormats.float8_e4m3fn;
  const value = p.toFloat(source);
  const firstOverflow = 464;
  const saturated = p.minimum(p.maximum(value, -max), max);
  return unspecifiedWhere(p.gt(p.abs(value), firstOverflow), saturated);
}

/** A cast that the script asked for. A float result is left to be rounded after the lowering. */
export function castOf(source: View & { dtype: Dtype }, to: Dtype, p: Primitives): View {
  if (source.dtype === to) return source;
  if (to === "float8_e4m3fn") return toFiniteFloat8(source, p);
  if (isFloat(to)) return source;
  return isFloat(source.dtype) && to !== "bool" ? toInteger(source, to, p) : p.convert(source, to);
}
