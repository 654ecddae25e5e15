import { erf, erfc } from "./error-function";
import { Fn } from "./codes";

/** float32 goes through these too, and so comes out all but correctly rounded. */
export function applyToFloats(fn: Fn, a: f64, b: f64): f64 {
  switch (fn) {
    case Fn.exp:
      return Math.exp(a);
    case Fn.rem:
      return a % b;
    // The library follows JavaScript, which gives NaN for these two cases where C gives 1.
    case Fn.pow:
      return a == 1 || (a == -1 && abs(b) == Infinity) ? 1 : Math.pow(a, b);
    case Fn.atan2:
      return Math.atan2(a, b);
    case Fn.exp2:
      return NativeMath.exp2(a);
    case Fn.expm1:
      return Math.expm1(a);
    case Fn.log:
      return Math.log(a);
    case Fn.log2:
      return Math.log2(a);
    case Fn.log10:
      return Math.log10(a);
    case Fn.log1p:
      return Math.log1p(a);
    case Fn.sin:
      return Math.sin(a);
    case Fn.cos:
      return Math.cos(a);
    case Fn.tan:
      return Math.tan(a);
    case Fn.asin:
      return Math.asin(a);
    case Fn.acos:
      return Math.acos(a);
    case Fn.atan:
      return Math.atan(a);
    case Fn.sinh:
      return Math.sinh(a);
    case Fn.cosh:
      return Math.cosh(a);
    case Fn.tanh:
      return Math.tanh(a);
    case Fn.asinh:
      return Math.asinh(a);
    case Fn.acosh:
      return a < 1 ? NaN : Math.acosh(a);
    case Fn.atanh:
      return Math.atanh(a);
    case Fn.erf:
      return erf(a);
    case Fn.erfc:
      return erfc(a);
    default:
      return unreachable();
  }
}

function integerPower<T extends number>(base: T, exponent: T): T {
  if (isSigned<T>() && exponent < 0) {
    if (base != 1 && base != <T>-1) return 0;
    return exponent & 1 ? base : 1;
  }
  let result: T = 1;
  for (; exponent != 0; exponent >>= 1) {
    if (exponent & 1) result *= base;
    base *= base;
  }
  return result;
}

export function applyToIntegers<T extends number>(fn: Fn, a: T, b: T): T {
  const bits = sizeof<T>() * 8;
  const shiftsAllOut = <u64>b >= <u64>bits;
  switch (fn) {
    case Fn.div:
      // The instruction would trap on both.
      if (b == 0) return 0;
      return isSigned<T>() && b == <T>-1 ? -a : a / b;
    case Fn.rem:
      return b == 0 ? 0 : a % b;
    case Fn.pow:
      return integerPower<T>(a, b);
    case Fn.shl:
      return shiftsAllOut ? 0 : a << b;
    case Fn.shr:
      if (!shiftsAllOut) return a >> b;
      return isSigned<T>() ? a >> (<T>(bits - 1)) : 0;
    case Fn.mulhi:
      return <T>((<u64>a * <u64>b) >> 32);
    default:
      return unreachable();
  }
}
