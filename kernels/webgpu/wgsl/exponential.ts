import { factorial, pair, polynomial, series } from "./polynomial";

/** Chebyshev interpolation of (1 + 2x) exp(x²) erfc(x) in (x - 2) / (x + 2), for x in [0.4, 10.1]. */
const scaledErfc = [
  1.276978382, -9.276380561e-2, -1.660303964e-1, 1.640503337e-1, -5.421996549e-2, -8.021944878e-3,
  8.721829302e-3, 1.207501547e-3, -1.451858987e-3, -3.012997955e-4, 1.960711066e-4,
];

const erfTerm = (n: number) => ((2 / Math.sqrt(Math.PI)) * (-1) ** n) / factorial(n) / (2 * n + 1);

/** A pair is an unevaluated sum of two floats, the greater first, and has about 44 good bits. */
const pairArithmetic = /* wgsl */ `
fn exact_sum(x: f32, y: f32) -> vec2f {
  let sum = rounded(x + y);
  let from_y = rounded(sum - x);
  return vec2f(sum, rounded(rounded(x - rounded(sum - from_y)) + rounded(y - from_y)));
}

// WGSL's fma need not be fused, so the factors are cut into halves whose products are exact.
fn exact_product(x: f32, y: f32) -> vec2f {
  let high = vec2f(float(bits(x) & 0xfffff000u), float(bits(y) & 0xfffff000u));
  let low = vec2f(rounded(x - high.x), rounded(y - high.y));
  let product = rounded(x * y);
  var error = rounded(high.x * high.y - product);
  error = rounded(error + high.x * low.y);
  error = rounded(error + low.x * high.y);
  return vec2f(product, rounded(error + low.x * low.y));
}

fn pair_sum(x: vec2f, y: vec2f) -> vec2f {
  let sum = exact_sum(x.x, y.x);
  return exact_sum(sum.x, rounded(sum.y + x.y + y.y));
}

fn pair_product(x: vec2f, y: vec2f) -> vec2f {
  let product = exact_product(x.x, y.x);
  return exact_sum(product.x, rounded(product.y + x.x * y.y + x.y * y.x));
}
`;

const exponentials = /* wgsl */ `
const LN2 = ${Math.LN2};
const LOG2_E = ${Math.LOG2E};
// Short enough that its product with any exponent is exact.
const LN2_HIGH = 0.693145751953125;
const LN2_LOW = ${Math.LN2 - 0.693145751953125};

// (exp(r) - 1 - r - r^2 / 2) / r^3, for |r| up to ln(2) / 2.
fn exp_tail(r: f32) -> f32 { return ${series("r", 6, (n) => 1 / factorial(n + 3))}; }
fn small_expm1(r: f32) -> f32 { return rounded(r + rounded(r * r * fma(r, exp_tail(r), 0.5))); }

// k and m such that the exponential of a pair is 2^k * (1 + m).
fn exp_parts(x: vec2f) -> vec2f {
  let k = round(x.x * LOG2_E);
  let r = rounded(rounded(x.x - k * LN2_HIGH) + rounded(x.y - k * LN2_LOW));
  return vec2f(k, small_expm1(r));
}

// exp(a) * 2^exponent.
fn scaled_exp(a: u32, exponent: i32) -> u32 {
  if (!smaller(a, 128.0)) { return exp_limit(a); }
  let parts = exp_parts(vec2f(float(a), 0.0));
  return scaled(1.0 + parts.y, i32(parts.x) + exponent);
}

fn exp_limit(a: u32) -> u32 { return select(select(INF, 0u, a >= SIGN), NAN, is_nan(a)); }
fn exp_float32(a: u32) -> u32 { return scaled_exp(a, 0); }

fn exp2_float32(a: u32) -> u32 {
  if (!smaller(a, 256.0)) { return exp_limit(a); }
  let k = round(float(a));
  return scaled(1.0 + small_expm1(rounded(rounded(float(a) - k) * LN2)), i32(k));
}

fn moderate_expm1(x: f32) -> f32 {
  let parts = exp_parts(vec2f(x, 0.0));
  let power = float(u32(i32(parts.x) + 127) << 23u);
  return rounded(power * parts.y + rounded(power - 1.0));
}

fn expm1_float32(a: u32) -> u32 {
  if (smaller(a, 0x1p-25f)) { return a; }
  if (smaller(a, 32.0)) { return bits(moderate_expm1(float(a))); }
  return sub_float32(exp_float32(a), ONE);
}
`;

const logarithms = /* wgsl */ `
// The logarithm of a positive, finite value, by log(m) = 2 atanh((m - 1) / (m + 1)).
fn pair_log(a: u32) -> vec2f {
  let parts = parts_of(a);
  let is_high = parts.significand > ${Math.floor(Math.SQRT2 * 2 ** 23)}u;
  let m = rounded(f32(parts.significand) * select(0x1p-23f, 0x1p-24f, is_high));
  let k = f32(parts.exponent + 23 + i32(is_high));
  let top = rounded(m - 1.0);
  let bottom = exact_sum(m, 1.0);
  let estimate = rounded(top / bottom.x);
  let back = exact_product(estimate, bottom.x);
  let residue = rounded(rounded(top - back.x) - back.y) - estimate * bottom.y;
  let s = vec2f(estimate, rounded(residue / bottom.x));
  let square = pair_product(s, s);
  let tail = rounded(square.x * ${series("square.x", 6, (n) => 2 / (2 * n + 5))});
  let odd_terms = pair_product(pair_product(s, square), pair_sum(${pair(2 / 3)}, vec2f(tail, 0.0)));
  return pair_sum(pair_product(vec2f(k, 0.0), ${pair(Math.LN2)}), pair_sum(2.0 * s, odd_terms));
}

fn scaled_log(a: u32, factor: vec2f) -> u32 {
  if (is_zero(a)) { return SIGN | INF; }
  if (a >= INF) { return select(NAN, INF, a == INF); }
  return select(bits(pair_product(pair_log(a), factor).x), 0u, a == ONE);
}

fn log_float32(a: u32) -> u32 { return scaled_log(a, vec2f(1.0, 0.0)); }
fn log2_float32(a: u32) -> u32 { return scaled_log(a, ${pair(Math.LOG2E)}); }
fn log10_float32(a: u32) -> u32 { return scaled_log(a, ${pair(Math.LOG10E)}); }

fn log1p_float32(a: u32) -> u32 {
  if (smaller(a, 0x1p-25f)) { return a; }
  let logarithm = log_float32(add_float32(a, ONE));
  if (!is_finite(logarithm) | !smaller(a, 0x1p30f)) { return logarithm; }
  let sum = exact_sum(1.0, float(a));
  return bits(float(logarithm) + sum.y / sum.x);
}

// Good to well under half an ULP before its last rounding, so that exact powers come out exact.
fn positive_pow(a: u32, b: u32) -> u32 {
  if (a == ONE) { return ONE; }
  let limit = select(0u, INF, (a > ONE) == (b < SIGN));
  if ((a == 0u) | (a == INF) | !smaller(b, 0x1p40f)) { return limit; }
  let x = pair_product(pair_log(a), vec2f(float(b), 0.0));
  if (abs(x.x) > 128.0) { return limit; }
  let k = round(x.x * LOG2_E);
  let r = pair_sum(x, pair_product(vec2f(-k, 0.0), ${pair(Math.LN2)}));
  let square = pair_product(r, r);
  let higher = pair_sum(0.5 * square, vec2f(rounded(square.x * r.x * exp_tail(r.x)), 0.0));
  return scaled(pair_sum(vec2f(rounded(1.0), 0.0), pair_sum(r, higher)).x, i32(k));
}

fn pow_float32(a: u32, b: u32) -> u32 {
  if (is_zero(b) | (a == ONE)) { return ONE; }
  let is_whole = trunc_float32(b) == b;
  if (either_nan(a, b) | ((a > SIGN) & is_finite(a) & !is_whole)) { return NAN; }
  let is_odd = is_whole & smaller(b, 0x1p24f) & ((i32(float(b)) & 1) == 1);
  return positive_pow(abs_float32(a), b) | select(0u, a & SIGN, is_odd);
}
`;

const hyperbolics = /* wgsl */ `
fn sinh_float32(a: u32) -> u32 {
  if (smaller(a, 0x1p-12f)) { return a; }
  if (!smaller(a, 10.0)) { return copysign_float32(scaled_exp(abs_float32(a), -1), a); }
  let grown = moderate_expm1(float(abs_float32(a)));
  return copysign_float32(bits(0.5 * (grown + quotient_of(grown, grown + 1.0))), a);
}

fn cosh_float32(a: u32) -> u32 {
  let half = scaled_exp(abs_float32(a), -1);
  return add_float32(half, div_float32(bits(0.25), half));
}

fn tanh_float32(a: u32) -> u32 {
  if (smaller(a, 0x1p-12f) | is_nan(a)) { return a; }
  if (!smaller(a, 10.0)) { return copysign_float32(ONE, a); }
  let grown = moderate_expm1(2.0 * float(abs_float32(a)));
  return copysign_float32(div_float32(bits(grown), bits(grown + 2.0)), a);
}

// log(1 + excess), or log(2a) where a is so large that the two agree and the excess may overflow.
fn area_log(a: u32, excess: f32) -> u32 {
  let is_large = !smaller(a, 0x1p26f);
  let logarithm = log1p_float32(select(bits(excess), abs_float32(a), is_large));
  return add_float32(logarithm, select(0u, bits(LN2), is_large));
}

fn asinh_float32(a: u32) -> u32 {
  if (smaller(a, 0x1p-12f)) { return a; }
  let x = float(abs_float32(a));
  return copysign_float32(area_log(a, x + quotient_of(x * x, 1.0 + root_of(1.0 + x * x))), a);
}

fn acosh_float32(a: u32) -> u32 {
  if ((a < ONE) | (a > INF)) { return NAN; }
  let above = rounded(float(a) - 1.0);
  return area_log(a, above + root_of(2.0 * above + above * above));
}

fn atanh_float32(a: u32) -> u32 {
  if (smaller(a, 0x1p-12f)) { return a; }
  if (!smaller(a, 1.0)) { return select(NAN, copysign_float32(INF, a), abs_float32(a) == ONE); }
  let x = float(abs_float32(a));
  let logarithm = log1p_float32(div_float32(bits(2.0 * x), bits(1.0 - x)));
  return copysign_float32(bits(0.5 * float(logarithm)), a);
}
`;

const errorFunctions = /* wgsl */ `
fn small_erf(x: f32) -> f32 {
  let square = x * x;
  return rounded(x + rounded(x * ${series("square", 11, (n) => erfTerm(n) - (n === 0 ? 1 : 0))}));
}

// erfc of the magnitude, from 0.4 on.
fn erfc_tail(a: u32) -> u32 {
  if (!smaller(a, 10.1)) { return select(0u, NAN, is_nan(a)); }
  let x = float(abs_float32(a));
  let q = rounded((x - 2.0) / (x + 2.0));
  let factor = quotient_of(${polynomial("q", scaledErfc)}, 1.0 + 2.0 * x);
  let parts = exp_parts(-exact_product(x, x));
  return scaled(factor + rounded(factor * parts.y), i32(parts.x));
}

fn erf_float32(a: u32) -> u32 {
  if (smaller(a, 0x1p-100f)) { return div_float32(a, bits(${Math.sqrt(Math.PI) / 2})); }
  if (smaller(a, 1.0)) { return bits(small_erf(float(a))); }
  return copysign_float32(sub_float32(ONE, erfc_tail(a)), a);
}

fn erfc_float32(a: u32) -> u32 {
  if (smaller(a, 0.45)) { return bits(1.0 - small_erf(float(a))); }
  let tail = erfc_tail(a);
  return select(tail, sub_float32(bits(2.0), tail), a >= SIGN);
}
`;

export const exponentialFunctions =
  pairArithmetic + exponentials + logarithms + hyperbolics + errorFunctions;
