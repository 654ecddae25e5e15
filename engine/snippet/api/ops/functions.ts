import { aten } from "../../runtime/dispatch";
import { bind } from "../../runtime/options";
import { ofTwoTensors, ofTwoTensorsInPlace, unary, unaryInPlace } from "../../runtime/signatures";
import type { Tensor } from "../tensor";

/** e to the power of each element. */
export const exp = unary("exp");

/** `exp` in place. */
export const exp_ = unaryInPlace("exp");

/** 2 to the power of each element. */
export const exp2 = unary("exp2");

/** `exp2` in place. */
export const exp2_ = unaryInPlace("exp2");

/** `exp(input) - 1`, accurate near 0. */
export const expm1 = unary("expm1");

/** `expm1` in place. */
export const expm1_ = unaryInPlace("expm1");

/** The natural logarithm. */
export const log = unary("log");

/** `log` in place. */
export const log_ = unaryInPlace("log");

/** The logarithm to base 2. */
export const log2 = unary("log2");

/** `log2` in place. */
export const log2_ = unaryInPlace("log2");

/** The logarithm to base 10. */
export const log10 = unary("log10");

/** `log10` in place. */
export const log10_ = unaryInPlace("log10");

/** `log(1 + input)`, accurate near 0. */
export const log1p = unary("log1p");

/** `log1p` in place. */
export const log1p_ = unaryInPlace("log1p");

/** `log(exp(input) + exp(other))`, without overflow. */
export const logaddexp = ofTwoTensors("logaddexp");

/** The square root. */
export const sqrt = unary("sqrt");

/** `sqrt` in place. */
export const sqrt_ = unaryInPlace("sqrt");

/** `1 / sqrt(input)`. */
export const rsqrt = unary("rsqrt");

/** `rsqrt` in place. */
export const rsqrt_ = unaryInPlace("rsqrt");

/** `1 / input`. */
export const reciprocal = unary("reciprocal");

/** `reciprocal` in place. */
export const reciprocal_ = unaryInPlace("reciprocal");

/** The sine of radians. */
export const sin = unary("sin");

/** `sin` in place. */
export const sin_ = unaryInPlace("sin");

/** The cosine of radians. */
export const cos = unary("cos");

/** `cos` in place. */
export const cos_ = unaryInPlace("cos");

/** The tangent of radians. */
export const tan = unary("tan");

/** `tan` in place. */
export const tan_ = unaryInPlace("tan");

/** The inverse sine, in radians. */
export const asin = unary("asin");

/** `asin` in place. */
export const asin_ = unaryInPlace("asin");

/** The inverse cosine, in radians. */
export const acos = unary("acos");

/** `acos` in place. */
export const acos_ = unaryInPlace("acos");

/** The inverse tangent, in radians. */
export const atan = unary("atan");

/** `atan` in place. */
export const atan_ = unaryInPlace("atan");

/** The angle of the point (`other`, `input`), in radians. */
export const atan2 = ofTwoTensors("atan2");

/** `atan2` in place. */
export const atan2_ = ofTwoTensorsInPlace("atan2");

/** `sqrt(input² + other²)`, without overflow. */
export const hypot = ofTwoTensors("hypot");

/** `hypot` in place. */
export const hypot_ = ofTwoTensorsInPlace("hypot");

/** The hyperbolic sine. */
export const sinh = unary("sinh");

/** `sinh` in place. */
export const sinh_ = unaryInPlace("sinh");

/** The hyperbolic cosine. */
export const cosh = unary("cosh");

/** `cosh` in place. */
export const cosh_ = unaryInPlace("cosh");

/** The hyperbolic tangent. */
export const tanh = unary("tanh");

/** `tanh` in place. */
export const tanh_ = unaryInPlace("tanh");

/** The inverse hyperbolic sine. */
export const asinh = unary("asinh");

/** `asinh` in place. */
export const asinh_ = unaryInPlace("asinh");

/** The inverse hyperbolic cosine. */
export const acosh = unary("acosh");

/** `acosh` in place. */
export const acosh_ = unaryInPlace("acosh");

/** The inverse hyperbolic tangent. */
export const atanh = unary("atanh");

/** `atanh` in place. */
export const atanh_ = unaryInPlace("atanh");

/** The error function. */
export const erf = unary("erf");

/** `erf` in place. */
export const erf_ = unaryInPlace("erf");

/** `1 - erf(input)`, accurate for large inputs. */
export const erfc = unary("erfc");

/** `erfc` in place. */
export const erfc_ = unaryInPlace("erfc");

/** The inverse error function. */
export const erfinv = unary("erfinv");

/** `erfinv` in place. */
export const erfinv_ = unaryInPlace("erfinv");

/** `sin(πx) / (πx)`, and 1 at 0. */
export const sinc = unary("sinc");

/** `sinc` in place. */
export const sinc_ = unaryInPlace("sinc");

/** Degrees as radians. */
export const deg2rad = unary("deg2rad");

/** `deg2rad` in place. */
export const deg2rad_ = unaryInPlace("deg2rad");

/** Radians as degrees. */
export const rad2deg = unary("rad2deg");

/** `rad2deg` in place. */
export const rad2deg_ = unaryInPlace("rad2deg");

/** `log2(2^input + 2^other)`, without overflow. */
export const logaddexp2 = ofTwoTensors("logaddexp2");

/** `log(input / (1 - input))`. With `eps`, the input is first kept that far from 0 and 1. */
export const logit = (input: Tensor, eps?: number | { eps?: number }): Tensor =>
  aten("logit.default", [input, bind<{ eps?: number }>("logit", [eps], ["eps"]).eps]);

/** `input * log(other)`, and 0 where `input` is 0. */
export const xlogy = (input: Tensor, other: Tensor): Tensor => aten("xlogy.Tensor", [input, other]);
