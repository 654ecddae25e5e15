import { Fn } from "./codes";

// WebAssembly has no unsigned 64-bit comparison, so flip the top bits and compare as signed.
export function less<T>(a: v128, b: v128): v128 {
  if (isInteger<T>() && !isSigned<T>() && sizeof<T>() == 8) {
    const top = i64x2.splat(i64.MIN_VALUE);
    return i64x2.lt_s(v128.xor(a, top), v128.xor(b, top));
  } else {
    return v128.lt<T>(a, b);
  }
}

/** `add`, `mul`, `max` or `min`, lane by lane. */
export function combineVectors<T>(fn: Fn, a: v128, b: v128): v128 {
  if (fn == Fn.add) return v128.add<T>(a, b);
  if (fn == Fn.mul) return v128.mul<T>(a, b);
  if (isInteger<T>() && sizeof<T>() == 8) {
    const isLess = less<T>(a, b);
    return fn == Fn.max ? v128.bitselect(b, a, isLess) : v128.bitselect(a, b, isLess);
  } else {
    return fn == Fn.max ? v128.max<T>(a, b) : v128.min<T>(a, b);
  }
}

export function combine<T extends number>(fn: Fn, a: T, b: T): T {
  if (fn == Fn.add) return a + b;
  if (fn == Fn.mul) return a * b;
  return fn == Fn.max ? max<T>(a, b) : min<T>(a, b);
}

/** A vector whose lanes are all ones where the test holds. */
export function testVectors<T>(fn: Fn, a: v128, b: v128): v128 {
  switch (fn) {
    case Fn.eq:
      return v128.eq<T>(a, b);
    case Fn.ne:
      return v128.ne<T>(a, b);
    case Fn.lt:
      return less<T>(a, b);
    case Fn.le:
      return v128.or(less<T>(a, b), v128.eq<T>(a, b));
    case Fn.isnan:
      return v128.ne<T>(a, a);
    default:
      return sizeof<T>() == 4 ? i32x4.shr_s(a, 31) : i64x2.shr_s(a, 63);
  }
}

export function applyToVectors<T>(fn: Fn, a: v128, b: v128): v128 {
  if (sizeof<T>() > 1) {
    if (fn <= Fn.min) return fn == Fn.sub ? v128.sub<T>(a, b) : combineVectors<T>(fn, a, b);
  }
  if (fn == Fn.neg) return v128.neg<T>(a);
  if (isFloat<T>()) {
    if (fn == Fn.div) return v128.div<T>(a, b);
    switch (fn) {
      case Fn.abs:
        return v128.abs<T>(a);
      case Fn.copysign:
        return v128.bitselect(b, a, v128.neg<T>(i32x4.splat(0)));
      case Fn.sqrt:
        return v128.sqrt<T>(a);
      case Fn.floor:
        return v128.floor<T>(a);
      case Fn.ceil:
        return v128.ceil<T>(a);
      case Fn.trunc:
        return v128.trunc<T>(a);
      case Fn.round:
        return v128.nearest<T>(a);
      default:
        return expVector(a);
    }
  } else {
    switch (fn) {
      case Fn.abs:
        return isSigned<T>() ? v128.abs<T>(a) : a;
      case Fn.and:
        return v128.and(a, b);
      case Fn.or:
        return v128.or(a, b);
      case Fn.xor:
        return v128.xor(a, b);
      default:
        return sizeof<T>() == 1 ? v128.xor(a, i8x16.splat(1)) : v128.not(a);
    }
  }
}

function multiplyAdd(a: v128, b: v128, addend: f32): v128 {
  return f32x4.add(f32x4.mul(a, b), f32x4.splat(addend));
}

function powersOfTwo(exponents: v128): v128 {
  return i32x4.shl(i32x4.add(exponents, i32x4.splat(127)), 23);
}

/** float32 exp(x) as 2^k · exp(r), with |r| at most ln(2) / 2. */
function expVector(x: v128): v128 {
  // Beyond these bounds the result is 0 or infinite. In this operand order a NaN passes through.
  const bounded = f32x4.pmin(f32x4.pmax(x, f32x4.splat(-105)), f32x4.splat(90));
  // Adding 1.5 · 2^23 rounds to a whole number, and leaves it in the low bits.
  const shifted = multiplyAdd(bounded, f32x4.splat(Mathf.LOG2E), 12582912);
  const k = f32x4.sub(shifted, f32x4.splat(12582912));
  // ln(2) in two parts, of which the first is short enough to multiply exactly.
  const coarse = f32x4.sub(bounded, f32x4.mul(k, f32x4.splat(0.693359375)));
  const r = f32x4.sub(coarse, f32x4.mul(k, f32x4.splat(<f32>(Math.LN2 - 0.693359375))));
  let series = multiplyAdd(f32x4.splat(1.0 / 5040), r, 1.0 / 720);
  series = multiplyAdd(series, r, 1.0 / 120);
  series = multiplyAdd(series, r, 1.0 / 24);
  series = multiplyAdd(series, r, 1.0 / 6);
  series = multiplyAdd(series, r, 0.5);
  series = f32x4.add(f32x4.add(f32x4.mul(series, f32x4.mul(r, r)), r), f32x4.splat(1));
  // 2^k itself may be out of range, so scale in two halves.
  const exponents = i32x4.sub(shifted, f32x4.splat(12582912));
  const half = i32x4.shr_s(exponents, 1);
  return f32x4.mul(f32x4.mul(series, powersOfTwo(half)), powersOfTwo(i32x4.sub(exponents, half)));
}
