import { factorial, pair, series } from "./polynomial";

const sineTerm = (n: number) => -((-1) ** n) / factorial(2 * n + 3);
const cosineTerm = (n: number) => -((-1) ** n) / factorial(2 * n + 2);
const arctangentTerm = (n: number) => -((-1) ** n) / (2 * n + 3);

export const trigonometricFunctions = /* wgsl */ `
const QUARTER_PI = ${pair(Math.PI / 4)};

// The binary digits of 2 / pi, after one word for the places before the point.
const TWO_OVER_PI = array(0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu);

fn two_over_pi_from(place: u32) -> u32 {
  return shift_left(vec2u(TWO_OVER_PI[place / 32u + 1u], TWO_OVER_PI[place / 32u]), place % 32u).y;
}

// A magnitude as quarter turns and a rest within pi / 4.
struct Angle { quarters: u32, rest: f32 }

// Payne and Hanek's reduction: digits of 2 / pi that would only add whole turns are skipped.
fn reduce_angle(a: u32) -> Angle {
  if (smaller(a, QUARTER_PI.x)) { return Angle(0u, float(abs_float32(a))); }
  let parts = parts_of(a);
  let place = u32(parts.exponent + 30);
  let digits = vec2u(two_over_pi_from(place + 32u), two_over_pi_from(place));
  let carried = mulhi_uint32(parts.significand, two_over_pi_from(place + 64u));
  let turns = add_uint64(mul_uint64(digits, vec2u(parts.significand, 0u)), vec2u(carried, 0u));
  let fraction = shift_left(turns, 2u);
  let lead = leading_zeros(abs_int64(fraction));
  let radians = mulhi_uint32(shift_left(abs_int64(fraction), lead).y, ${Math.round(Math.PI * 2 ** 30)}u);
  let rest = compose(radians, -31 - i32(lead)) | (fraction.y & SIGN);
  return Angle((turns.y + 0x20000000u) >> 30u, float(rest));
}

fn sine_of(quarters: u32, r: f32) -> u32 {
  let square = r * r;
  let sine = r + rounded(r * square * ${series("square", 4, sineTerm)});
  let cosine = 1.0 + rounded(square * ${series("square", 5, cosineTerm)});
  return bits(select(sine, cosine, (quarters & 1u) == 1u)) ^ ((quarters & 2u) << 30u);
}

fn sin_float32(a: u32) -> u32 {
  if (smaller(a, 0x1p-12f)) { return a; }
  if (!is_finite(a)) { return NAN; }
  let angle = reduce_angle(a);
  return sine_of(angle.quarters, angle.rest) ^ (a & SIGN);
}

fn cos_float32(a: u32) -> u32 {
  if (!is_finite(a)) { return NAN; }
  let angle = reduce_angle(a);
  return sine_of(angle.quarters + 1u, angle.rest);
}

fn tan_float32(a: u32) -> u32 {
  if (smaller(a, 0x1p-12f)) { return a; }
  if (!is_finite(a)) { return NAN; }
  let angle = reduce_angle(a);
  let sine = sine_of(angle.quarters, angle.rest) ^ (a & SIGN);
  return div_float32(sine, sine_of(angle.quarters + 1u, angle.rest));
}

fn atan2_float32(a: u32, b: u32) -> u32 {
  if (either_nan(a, b)) { return NAN; }
  let rise = abs_float32(a);
  let run = abs_float32(b);
  let ratio = div_float32(min(rise, run), max(rise, run));
  let slope = select(ratio, select(ONE, 0u, rise == 0u), rise == run);
  if (smaller(slope, 0x1p-12f) & (rise <= run) & (b < SIGN)) { return copysign_float32(slope, a); }

  // The angle is eighths * pi / 4 + atan(t), with |t| at most 1 / 2.
  var t = float(slope);
  var eighths = 0.0;
  if (t > 0.5) {
    t = quotient_of(t - 1.0, t + 1.0);
    eighths = 1.0;
  }
  if (rise > run) {
    t = -t;
    eighths = 2.0 - eighths;
  }
  if (b >= SIGN) {
    t = -t;
    eighths = 4.0 - eighths;
  }
  let square = t * t;
  let tail = rounded(t * square * ${series("square", 11, arctangentTerm)} + eighths * QUARTER_PI.y);
  return copysign_float32(bits(eighths * QUARTER_PI.x + rounded(t + tail)), a);
}

// sqrt(1 - a^2), and NaN beyond 1.
fn other_leg(a: u32) -> u32 {
  let square = exact_product(float(a), float(a));
  let leg = sqrt_float32(abs_float32(bits(rounded(1.0 - square.x) - square.y)));
  return select(leg, NAN, abs_float32(a) > ONE);
}

fn atan_float32(a: u32) -> u32 { return atan2_float32(a, ONE); }
fn asin_float32(a: u32) -> u32 { return atan2_float32(a, other_leg(a)); }
fn acos_float32(a: u32) -> u32 { return atan2_float32(other_leg(a), a); }
`;
