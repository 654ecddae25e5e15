import { type Dtype, dtypes, type FloatDtype, integerRange, isFloat } from "../../dtype";
import { encodeBits, floatFormats } from "../../float-format";

/** NVIDIA's compiler removes a pack/unpack round trip, so these use integer operations. */
function narrowFloatCasts(dtype: FloatDtype): string {
  const format = floatFormats[dtype];
  const { mantissaBits, minExponent } = format;
  const signPlace = format.exponentBits + mantissaBits;
  const greatest = encodeBits(format, format.max);
  return /* wgsl */ `
fn narrow_${dtype}(a: u32) -> u32 {
  let parts = parts_of(a);
  let nearest = round_to_format(parts.significand, parts.exponent, ${mantissaBits}u, ${minExponent});
  let result = min(nearest, ${greatest + 1}u) | ((a >> 31u) << ${signPlace}u);
  return select(result, ${encodeBits(format, NaN)}u, is_nan(a));
}
fn widen_${dtype}(a: u32) -> u32 {
  let magnitude = a & ${2 ** signPlace - 1}u;
  let normal = (magnitude << ${23 - mantissaBits}u) + ${(126 + minExponent) * 2 ** 23}u;
  let subnormal = compose(magnitude, ${minExponent - mantissaBits});
  var result = select(normal, subnormal, magnitude < ${2 ** mantissaBits}u);
  result = select(result, NAN, magnitude > ${greatest}u);
  ${format.hasInfinity ? `result = select(result, INF, magnitude == ${greatest + 1}u);` : ""}
  return result | ((a >> ${signPlace}u) << 31u);
}
`;
}

const integerCasts = /* wgsl */ `
fn extend_sign(a: u32) -> vec2u { return vec2u(a, 0u - (a >> 31u)); }

fn float_from_uint64(a: vec2u) -> u32 {
  let lead = leading_zeros(a);
  let aligned = shift_left(a, lead);
  return compose(aligned.y | u32(aligned.x != 0u), 32 - i32(lead));
}
fn float_from_int64(a: vec2u) -> u32 { return float_from_uint64(abs_int64(a)) | (a.y & SIGN); }

// Truncates, and saturates at the given magnitudes of the least and greatest value.
fn integer_from_float(a: u32, least: vec2u, greatest: vec2u) -> vec2u {
  let parts = parts_of(a);
  let raised = shift_left(vec2u(parts.significand, 0u), u32(max(parts.exponent, 0)));
  let whole = select(shift_right(raised, u32(max(-parts.exponent, 0))), ~vec2u(), parts.exponent > 40);
  let magnitude = min_uint64(whole, select(greatest, least, a >= SIGN));
  return select(negate_if_int64(magnitude, a >= SIGN), vec2u(), is_nan(a));
}
`;

const narrowFloats = ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"] as const;

export const castFunctions = narrowFloats.map(narrowFloatCasts).join("") + integerCasts;

function literal64(value: bigint): string {
  return `vec2u(${value & 0xffffffffn}u, ${value >> 32n}u)`;
}

function as64Bits(from: Dtype, value: string): string {
  const { bytes, signed } = dtypes[from];
  if (bytes === 8) return value;
  if (!signed) return `vec2u(${value}, 0u)`;
  const sign = 2 ** (bytes * 8 - 1);
  return `extend_sign((${value} ^ ${sign}u) - ${sign}u)`;
}

function wrapped(to: Dtype, wide: string): string {
  const { bytes } = dtypes[to];
  return bytes === 8 ? wide : `(${wide}.x & ${2 ** (bytes * 8) - 1}u)`;
}

/** The WGSL expression that casts `value`. Narrow dtypes are held as their bits, zero-extended. */
export function castExpression(from: Dtype, to: Dtype, value: string): string {
  if (from === to) return value;
  if (!isFloat(from)) {
    const wide = as64Bits(from, value);
    if (to === "bool") return `ne_uint64(${wide}, vec2u())`;
    if (!isFloat(to)) return wrapped(to, wide);
    return `float_from_${dtypes[from].signed ? "int64" : "uint64"}(${wide})`;
  }
  if (from !== "float32") return `widen_${from}(${value})`;
  if (isFloat(to)) return `narrow_${to}(${value})`;
  if (to === "bool") return `u32(!is_zero(${value}))`;
  const { min, max } = integerRange(to);
  return wrapped(to, `integer_from_float(${value}, ${literal64(-min)}, ${literal64(max)})`);
}
