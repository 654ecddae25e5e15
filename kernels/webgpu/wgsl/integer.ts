/** Bools and 32-bit integers are held as u32, and 64-bit integers as vec2u, low word first. */

const bitwise = (dtype: string, type: string) => /* wgsl */ `
fn and_${dtype}(a: ${type}, b: ${type}) -> ${type} { return a & b; }
fn or_${dtype}(a: ${type}, b: ${type}) -> ${type} { return a | b; }
fn xor_${dtype}(a: ${type}, b: ${type}) -> ${type} { return a ^ b; }
`;

const ordered = (dtype: string, type: string) => /* wgsl */ `
fn eq_${dtype}(a: ${type}, b: ${type}) -> u32 { return u32(all(a == b)); }
fn ne_${dtype}(a: ${type}, b: ${type}) -> u32 { return u32(any(a != b)); }
fn lt_${dtype}(a: ${type}, b: ${type}) -> u32 { return u32(below_${dtype}(a, b)); }
fn le_${dtype}(a: ${type}, b: ${type}) -> u32 { return u32(!below_${dtype}(b, a)); }
fn max_${dtype}(a: ${type}, b: ${type}) -> ${type} { return select(a, b, below_${dtype}(a, b)); }
fn min_${dtype}(a: ${type}, b: ${type}) -> ${type} { return select(a, b, below_${dtype}(b, a)); }
`;

const wrapping32 = (dtype: string) => /* wgsl */ `
fn not_${dtype}(a: u32) -> u32 { return ~a; }
fn neg_${dtype}(a: u32) -> u32 { return 0u - a; }
fn add_${dtype}(a: u32, b: u32) -> u32 { return a + b; }
fn sub_${dtype}(a: u32, b: u32) -> u32 { return a - b; }
fn mul_${dtype}(a: u32, b: u32) -> u32 { return a * b; }
fn shl_${dtype}(a: u32, b: u32) -> u32 { return select(0u, a << b, b < 32u); }
`;

const wrapping64 = (dtype: string) => /* wgsl */ `
fn not_${dtype}(a: vec2u) -> vec2u { return ~a; }
fn neg_${dtype}(a: vec2u) -> vec2u { return sub_${dtype}(vec2u(), a); }
fn add_${dtype}(a: vec2u, b: vec2u) -> vec2u { return a + b + vec2u(0u, u32(a.x + b.x < a.x)); }
fn sub_${dtype}(a: vec2u, b: vec2u) -> vec2u { return a - b - vec2u(0u, u32(a.x < b.x)); }
fn mul_${dtype}(a: vec2u, b: vec2u) -> vec2u {
  return vec2u(a.x * b.x, mulhi_uint32(a.x, b.x) + a.x * b.y + a.y * b.x);
}
fn shl_${dtype}(a: vec2u, b: vec2u) -> vec2u { return shift_left(a, shift_count(b)); }
`;

/** The signed operations, by way of the magnitudes. */
const signed = (dtype: string, type: string) => /* wgsl */ `
fn negate_if_${dtype}(a: ${type}, negate: bool) -> ${type} {
  return select(a, neg_${dtype}(a), negate);
}
fn abs_${dtype}(a: ${type}) -> ${type} { return negate_if_${dtype}(a, negative_${dtype}(a)); }
fn div_${dtype}(a: ${type}, b: ${type}) -> ${type} {
  let quotient = div_u${dtype}(abs_${dtype}(a), abs_${dtype}(b));
  return negate_if_${dtype}(quotient, negative_${dtype}(a ^ b));
}
fn rem_${dtype}(a: ${type}, b: ${type}) -> ${type} {
  let remainder = rem_u${dtype}(abs_${dtype}(a), abs_${dtype}(b));
  return negate_if_${dtype}(remainder, negative_${dtype}(a));
}
fn shr_${dtype}(a: ${type}, b: ${type}) -> ${type} {
  let fill = select(${type}(), ~${type}(), negative_${dtype}(a));
  return shr_u${dtype}(a ^ fill, b) ^ fill;
}
fn pow_${dtype}(a: ${type}, b: ${type}) -> ${type} {
  let is_unit = all(abs_${dtype}(a) == neg_${dtype}(~${type}()));
  if (negative_${dtype}(b) && !is_unit) { return ${type}(); }
  return pow_u${dtype}(a, b);
}
`;

const specific = /* wgsl */ `
fn not_bool(a: u32) -> u32 { return a ^ 1u; }
fn below_bool(a: u32, b: u32) -> bool { return a < b; }
fn below_uint32(a: u32, b: u32) -> bool { return a < b; }
fn below_int32(a: u32, b: u32) -> bool { return bitcast<i32>(a) < bitcast<i32>(b); }
fn below_uint64(a: vec2u, b: vec2u) -> bool { return select(a.y < b.y, a.x < b.x, a.y == b.y); }
fn below_int64(a: vec2u, b: vec2u) -> bool {
  return select(below_int32(a.y, b.y), a.x < b.x, a.y == b.y);
}
fn negative_int32(a: u32) -> bool { return a >= SIGN; }
fn negative_int64(a: vec2u) -> bool { return a.y >= SIGN; }
fn abs_uint32(a: u32) -> u32 { return a; }
fn abs_uint64(a: vec2u) -> vec2u { return a; }

fn mulhi_uint32(a: u32, b: u32) -> u32 {
  let low = vec2u(a, b) & vec2u(0xffffu);
  let high = vec2u(a, b) >> vec2u(16u);
  let first = high.x * low.y + ((low.x * low.y) >> 16u);
  let second = low.x * high.y + (first & 0xffffu);
  return high.x * high.y + (first >> 16u) + (second >> 16u);
}

fn shift_count(b: vec2u) -> u32 { return select(64u, b.x, b.y == 0u); }
fn shift_left(a: vec2u, count: u32) -> vec2u {
  let carried = shr_uint32(a.x, 32u - count) | shl_uint32(a.x, count - 32u);
  return vec2u(shl_uint32(a.x, count), shl_uint32(a.y, count) | carried);
}
fn shift_right(a: vec2u, count: u32) -> vec2u {
  let carried = shl_uint32(a.y, 32u - count) | shr_uint32(a.y, count - 32u);
  return vec2u(shr_uint32(a.x, count) | carried, shr_uint32(a.y, count));
}
fn shr_uint32(a: u32, b: u32) -> u32 { return select(0u, a >> b, b < 32u); }
fn shr_uint64(a: vec2u, b: vec2u) -> vec2u { return shift_right(a, shift_count(b)); }
fn leading_zeros(a: vec2u) -> u32 {
  return select(countLeadingZeros(a.y), 32u + countLeadingZeros(a.x), a.y == 0u);
}

fn div_uint32(a: u32, b: u32) -> u32 { return select(a / b, 0u, b == 0u); }
fn rem_uint32(a: u32, b: u32) -> u32 { return a % b; }
fn div_uint64(a: vec2u, b: vec2u) -> vec2u { return long_division(a, b).xy; }
fn rem_uint64(a: vec2u, b: vec2u) -> vec2u { return long_division(a, b).zw; }

// The quotient, then the remainder.
fn long_division(a: vec2u, b: vec2u) -> vec4u {
  if ((b.x | b.y) == 0u) { return vec4u(); }
  if ((a.y | b.y) == 0u) { return vec4u(a.x / b.x, 0u, a.x % b.x, 0u); }
  var quotient = vec2u();
  var remainder = a;
  for (var place = i32(leading_zeros(b)) - i32(leading_zeros(a)); place >= 0; place--) {
    let part = shift_left(b, u32(place));
    quotient = shift_left(quotient, 1u);
    if (!below_uint64(remainder, part)) {
      remainder = sub_uint64(remainder, part);
      quotient.x |= 1u;
    }
  }
  return vec4u(quotient, remainder);
}

fn pow_uint32(a: u32, b: u32) -> u32 {
  var result = 1u;
  var square = a;
  for (var rest = b; rest != 0u; rest >>= 1u) {
    if ((rest & 1u) == 1u) { result *= square; }
    square *= square;
  }
  return result;
}
fn pow_uint64(a: vec2u, b: vec2u) -> vec2u {
  var result = vec2u(1u, 0u);
  var square = a;
  for (var rest = b; (rest.x | rest.y) != 0u; rest = shift_right(rest, 1u)) {
    if ((rest.x & 1u) == 1u) { result = mul_uint64(result, square); }
    square = mul_uint64(square, square);
  }
  return result;
}
`;

export const integerFunctions = [
  ...["bool", "int32", "uint32"].flatMap((dtype) => [bitwise(dtype, "u32"), ordered(dtype, "u32")]),
  ...["int64", "uint64"].flatMap((dtype) => [bitwise(dtype, "vec2u"), ordered(dtype, "vec2u")]),
  ...["int32", "uint32"].map(wrapping32),
  ...["int64", "uint64"].map(wrapping64),
  signed("int32", "u32"),
  signed("int64", "vec2u"),
  specific,
].join("");
