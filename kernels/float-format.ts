import type { FloatDtype } from "./dtype";

export interface FloatFormat {
  exponentBits: number;
  /** Stored bits, without the implicit leading one. */
  mantissaBits: number;
  /** The exponent of the least normal value. */
  minExponent: number;
  max: number;
  /** Without infinities, overflow gives NaN and only the all-ones pattern is NaN. */
  hasInfinity: boolean;
}

function ieee(exponentBits: number, mantissaBits: number): FloatFormat {
  const bias = 2 ** (exponentBits - 1) - 1;
  const max = (2 - 2 ** -mantissaBits) * 2 ** bias;
  return { exponentBits, mantissaBits, minExponent: 1 - bias, max, hasInfinity: true };
}

export const floatFormats: Record<FloatDtype, FloatFormat> = {
  float8_e4m3fn: { ...ieee(4, 3), max: 448, hasInfinity: false },
  float8_e5m2: ieee(5, 2),
  float16: ieee(5, 10),
  bfloat16: ieee(8, 7),
  float32: ieee(8, 23),
  float64: ieee(11, 52),
};

const scratch = new DataView(new ArrayBuffer(8));
const LEAST_EXPONENT = -1074;
const powersOfTwo = Float64Array.from({ length: 2100 }, (_, i) => 2 ** (i + LEAST_EXPONENT));

function powerOfTwo(exponent: number): number {
  return powersOfTwo[exponent - LEAST_EXPONENT];
}

/** The value's exponent in the format; subnormals share the least one. */
function exponentIn(format: FloatFormat, value: number): number {
  scratch.setFloat64(0, value);
  return Math.max(((scratch.getUint16(0) >> 4) & 0x7ff) - 1023, format.minExponent);
}

/** The gap between neighbouring values of the format at this magnitude. */
export function ulp(format: FloatFormat, value: number): number {
  return powerOfTwo(exponentIn(format, value) - format.mantissaBits);
}

export function roundHalfEven(value: number): number {
  const rounded = Math.round(value);
  const isOddTie = rounded - value === 0.5 && rounded % 2 !== 0;
  return isOddTie ? rounded - 1 : rounded;
}

/** Rounds once, to nearest even, with subnormals and overflow. */
export function roundToFormat(format: FloatFormat, value: number): number {
  const step = ulp(format, value);
  const rounded = Number.isFinite(value) ? roundHalfEven(value / step) * step : value;
  if (!(Math.abs(rounded) > format.max)) return rounded;
  return format.hasInfinity ? rounded * Infinity : NaN;
}

/** The bit pattern of a value in a format of at most 16 bits. */
export function encodeBits(format: FloatFormat, value: number): number {
  const { exponentBits, mantissaBits, minExponent } = format;
  const signBit = 1 << (exponentBits + mantissaBits);
  const topExponent = signBit - (1 << mantissaBits);
  const rounded = roundToFormat(format, value);
  if (Number.isNaN(rounded)) {
    return format.hasInfinity ? topExponent | (1 << (mantissaBits - 1)) : signBit - 1;
  }
  const sign = rounded < 0 || Object.is(rounded, -0) ? signBit : 0;
  if (!Number.isFinite(rounded)) return sign | topExponent;
  // A normal value's implicit one carries into the exponent field, which supplies the bias.
  const significand = Math.abs(rounded) / ulp(format, rounded);
  return sign | (((exponentIn(format, rounded) - minExponent) << mantissaBits) + significand);
}

function decodeBits(format: FloatFormat, bits: number): number {
  const { exponentBits, mantissaBits, minExponent } = format;
  const sign = bits >> (exponentBits + mantissaBits) ? -1 : 1;
  const field = (bits >> mantissaBits) & ((1 << exponentBits) - 1);
  const mantissa = bits & ((1 << mantissaBits) - 1);
  const significand = field === 0 ? mantissa : mantissa + (1 << mantissaBits);
  const magnitude = significand * powerOfTwo(Math.max(field, 1) - 1 + minExponent - mantissaBits);
  if (magnitude <= format.max) return sign * magnitude;
  return format.hasInfinity && mantissa === 0 ? sign * Infinity : NaN;
}

const decodeTables = new Map<FloatFormat, Float32Array>();

/** Every value of a format of at most 16 bits, by bit pattern. */
export function decodeTable(format: FloatFormat): Float32Array {
  let table = decodeTables.get(format);
  if (!table) {
    table = new Float32Array(2 << (format.exponentBits + format.mantissaBits));
    for (let bits = 0; bits < table.length; bits++) table[bits] = decodeBits(format, bits);
    decodeTables.set(format, table);
  }
  return table;
}
