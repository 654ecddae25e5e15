/** Sets results beside one another and beside the reference, element by element. */
import { type Dtype, isFloat } from "../../kernels/dtype";
import { denseBytes, type Element, type HostTensor, valuesOf } from "../../kernels/elements";
import { type FloatFormat, floatFormats, roundToFormat, ulp } from "../../kernels/float-format";

export interface Distance {
  absolute: number;
  ulps: number;
}

/** 0 for two NaNs or equal infinities, and Infinity where only one side is such. */
export function distance(a: Element, b: Element): number {
  if (typeof a === "bigint" && typeof b === "bigint") return Math.abs(Number(a - b));
  const gap = Math.abs(Number(a) - Number(b));
  if (!Number.isNaN(gap)) return gap;
  return Object.is(a, b) ? 0 : Infinity;
}

/** In ULPs of the dtype at the reference's magnitude. An integer's ULP is 1. */
export function ulpsFrom(reference: Element, value: Element, dtype: Dtype): number {
  const gap = distance(value, reference);
  if (!isFloat(dtype) || gap === 0 || gap === Infinity) return gap;
  return gap / ulp(floatFormats[dtype], reference as number);
}

/** The same values down to the sign of zero, where any NaN is as good as another. */
export function isIdentical(a: HostTensor, b: HostTensor): boolean {
  if (a.dtype === b.dtype && Buffer.compare(denseBytes(a), denseBytes(b)) === 0) return true;
  if (!isFloat(a.dtype)) return false;
  const first = valuesOf(a);
  const second = valuesOf(b);
  for (let i = 0; i < first.length; i++) {
    if (!Object.is(first[i], second[i])) return false;
  }
  return true;
}

export function countDiffering(a: HostTensor, b: HostTensor): number {
  const first = valuesOf(a);
  const second = valuesOf(b);
  let count = 0;
  for (let i = 0; i < first.length; i++) if (distance(first[i], second[i]) > 0) count++;
  return count;
}

export function largestDistance(result: HostTensor, reference: HostTensor): Distance {
  const values = valuesOf(result);
  const exact = valuesOf(reference);
  const largest = { absolute: 0, ulps: 0 };
  for (let i = 0; i < values.length; i++) {
    if (values[i] === exact[i]) continue;
    largest.absolute = Math.max(largest.absolute, distance(values[i], exact[i]));
    largest.ulps = Math.max(largest.ulps, ulpsFrom(exact[i], values[i], result.dtype));
  }
  return largest;
}

function rounderOf(dtype: Dtype): (value: Element) => Element {
  if (dtype === "float32") return (value) => Math.fround(value as number);
  if (!isFloat(dtype) || dtype === "float64") return (value) => value;
  const format = floatFormats[dtype];
  return (value) => roundToFormat(format, value as number);
}

/** Whether the result is the reference rounded once to its dtype, down to the sign of zero. */
export function isCorrectlyRounded(result: HostTensor, reference: HostTensor): boolean {
  const values = valuesOf(result);
  const exact = valuesOf(reference);
  const round = rounderOf(result.dtype);
  for (let i = 0; i < values.length; i++) {
    if (!Object.is(values[i], round(exact[i]))) return false;
  }
  return true;
}

function overflowsWithin(format: FloatFormat, value: number, exact: number, allowed: number) {
  if (Number.isFinite(value) || !Number.isFinite(exact)) return false;
  const reach = [exact + allowed, exact - allowed];
  return reach.some((end) => Object.is(roundToFormat(format, end), value));
}

/** The position of the first element that rounding does not explain, or -1. */
export function firstBeyond(
  result: HostTensor,
  reference: HostTensor,
  allowance: Float64Array | null,
): number {
  const { dtype } = result;
  const values = valuesOf(result);
  const exact = valuesOf(reference);
  const round = rounderOf(dtype);
  for (let i = 0; i < values.length; i++) {
    const allowed = allowance ? allowance[i] : 0;
    if (distance(values[i], exact[i]) <= allowed) continue;
    if (!isFloat(dtype)) return i;
    const value = values[i] as number;
    const wanted = exact[i] as number;
    if (distance(value, round(wanted)) === 0) continue;
    // Casts to the narrow floats go by way of float32.
    if (dtype !== "float64" && distance(value, round(Math.fround(wanted))) === 0) continue;
    if (!overflowsWithin(floatFormats[dtype], value, wanted, allowed)) return i;
  }
  return -1;
}

/** Among the finite elements. 0 for a tensor that cannot be had. */
export function largestFinite(tensor: HostTensor | null): number {
  const values = tensor ? valuesOf(tensor) : [];
  let largest = 0;
  for (let i = 0; i < values.length; i++) {
    const size = Math.abs(Number(values[i]));
    if (size > largest && size < Infinity) largest = size;
  }
  return largest;
}
