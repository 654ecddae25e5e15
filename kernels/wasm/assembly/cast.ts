import { Dtype } from "./codes";

/** WebAssembly's own conversions saturate, wrap and round as the contract asks. */
function convert<From extends number, To extends number>(
  out: usize,
  source: usize,
  n: usize,
): void {
  let i: usize = 0;
  if (isFloat<From>() && isFloat<To>() && sizeof<From>() != sizeof<To>()) {
    for (; i < n; i += 2) {
      const pair = v128.load(source + i * sizeof<From>());
      if (sizeof<To>() == 8) v128.store(out + i * 8, f64x2.promote_low_f32x4(pair));
      else v128.store64_lane(out + i * 4, f32x4.demote_f64x2_zero(pair), 0);
    }
  } else {
    for (; i < n; i++)
      store<To>(out + i * sizeof<To>(), <To>load<From>(source + i * sizeof<From>()));
  }
}

function convertFrom<From extends number>(to: Dtype, out: usize, source: usize, n: usize): void {
  switch (to) {
    case Dtype.bool:
      for (let i: usize = 0; i < n; i++)
        store<bool>(out + i, load<From>(source + i * sizeof<From>()) != 0);
      return;
    case Dtype.int32:
      return convert<From, i32>(out, source, n);
    case Dtype.uint32:
      return convert<From, u32>(out, source, n);
    case Dtype.int64:
      return convert<From, i64>(out, source, n);
    case Dtype.uint64:
      return convert<From, u64>(out, source, n);
    case Dtype.float32:
      return convert<From, f32>(out, source, n);
    case Dtype.float64:
      return convert<From, f64>(out, source, n);
    default:
      unreachable();
  }
}

/** The pattern after the greatest finite one: infinity, or NaN in the format that has none. */
function overflowPattern(dtype: Dtype, signBit: i32, mantissaBits: i32): i32 {
  return signBit - (dtype == Dtype.float8_e4m3fn ? 1 : 1 << mantissaBits);
}

function widenFloats<Bits>(
  dtype: Dtype,
  mantissaBits: i32,
  out: usize,
  source: usize,
  n: usize,
): void {
  const width = <i32>sizeof<Bits>() * 8;
  const signBit = 1 << (width - 1);
  const bias = (signBit >> (mantissaBits + 1)) - 1;
  const rebias = i32x4.splat((254 - bias) << 23);
  const overflow = i32x4.splat(overflowPattern(dtype, signBit, mantissaBits));
  for (let i: usize = 0; i < n; i += 4) {
    const stored = v128.load(source + i * sizeof<Bits>());
    const bits = i32x4.extend_low_i16x8_u(width == 8 ? i16x8.extend_low_i8x16_u(stored) : stored);
    const magnitude = v128.and(bits, i32x4.splat(signBit - 1));
    const aligned = i32x4.shl(magnitude, 23 - mantissaBits);
    const special = v128.or(aligned, f32x4.splat(Infinity));
    // One multiplication moves the exponent's bias, and normalises subnormals too.
    const value = v128.bitselect(
      f32x4.mul(aligned, rebias),
      special,
      i32x4.lt_s(magnitude, overflow),
    );
    v128.store(out + i * 4, v128.or(value, i32x4.shl(v128.xor(bits, magnitude), 32 - width)));
  }
}

function narrowFloats<Bits>(
  dtype: Dtype,
  mantissaBits: i32,
  out: usize,
  source: usize,
  n: usize,
): void {
  const width = <i32>sizeof<Bits>() * 8;
  const signBit = 1 << (width - 1);
  const bias = (signBit >> (mantissaBits + 1)) - 1;
  const dropped = 23 - mantissaBits;
  const overflow = overflowPattern(dtype, signBit, mantissaBits);
  const nan = i32x4.splat(overflow | (1 << (mantissaBits - 1)));
  const rebiasAndHalf = i32x4.splat(((bias - 127) << 23) + (1 << (dropped - 1)) - 1);
  const leastNormal = i32x4.splat((128 - bias) << 23);
  // Floats of this size are as far apart as the format's subnormals, so adding it rounds them.
  const rounder = i32x4.splat((128 - bias + dropped) << 23);
  for (let i: usize = 0; i < n; i += 4) {
    const value = v128.load(source + i * 4);
    const magnitude = f32x4.abs(value);
    const isOdd = v128.and(i32x4.shr_u(magnitude, dropped), i32x4.splat(1));
    const normal = i32x4.shr_u(i32x4.add(i32x4.add(magnitude, rebiasAndHalf), isOdd), dropped);
    const subnormal = i32x4.sub(f32x4.add(magnitude, rounder), rounder);
    const rounded = v128.bitselect(subnormal, normal, i32x4.lt_s(magnitude, leastNormal));
    const sign = i32x4.shr_u(v128.xor(value, magnitude), 32 - width);
    const signed = v128.or(i32x4.min_u(rounded, i32x4.splat(overflow)), sign);
    const bits = v128.bitselect(nan, signed, f32x4.ne(value, value));
    const halves = i16x8.narrow_i32x4_u(bits, bits);
    if (width == 16) v128.store64_lane(out + i * 2, halves, 0);
    else v128.store32_lane(out + i, i8x16.narrow_i16x8_u(halves, halves), 0);
  }
}

/** Converts `n` dense elements. */
export function cast(from: Dtype, to: Dtype, out: usize, source: usize, n: usize): void {
  switch (to) {
    case Dtype.int8:
    case Dtype.uint8:
      return convert<i32, u8>(out, source, n);
    case Dtype.int16:
    case Dtype.uint16:
      return convert<i32, u16>(out, source, n);
    case Dtype.float8_e4m3fn:
      return narrowFloats<u8>(to, 3, out, source, n);
    case Dtype.float8_e5m2:
      return narrowFloats<u8>(to, 2, out, source, n);
    case Dtype.float16:
      return narrowFloats<u16>(to, 10, out, source, n);
    case Dtype.bfloat16:
      return narrowFloats<u16>(to, 7, out, source, n);
  }
  switch (from) {
    case Dtype.bool:
    case Dtype.uint8:
      return convertFrom<u8>(to, out, source, n);
    case Dtype.int8:
      return convert<i8, i32>(out, source, n);
    case Dtype.uint16:
      return convert<u16, i32>(out, source, n);
    case Dtype.int16:
      return convert<i16, i32>(out, source, n);
    case Dtype.uint32:
      return convertFrom<u32>(to, out, source, n);
    case Dtype.int32:
      return convertFrom<i32>(to, out, source, n);
    case Dtype.uint64:
      return convertFrom<u64>(to, out, source, n);
    case Dtype.int64:
      return convertFrom<i64>(to, out, source, n);
    case Dtype.float8_e4m3fn:
      return widenFloats<u8>(from, 3, out, source, n);
    case Dtype.float8_e5m2:
      return widenFloats<u8>(from, 2, out, source, n);
    case Dtype.float16:
      return widenFloats<u16>(from, 10, out, source, n);
    case Dtype.bfloat16:
      return widenFloats<u16>(from, 7, out, source, n);
    case Dtype.float32:
      return convertFrom<f32>(to, out, source, n);
    case Dtype.float64:
      return convertFrom<f64>(to, out, source, n);
  }
}
