/** A tolerance under which two results pass as close. */
import { type FloatDtype, isFloat } from "../../../kernels/dtype";
import { type HostTensor, valuesOf } from "../../../kernels/elements";
import { floatFormats, ulp } from "../../../kernels/float-format";
import { boundText } from "../../protocol";
import { distance } from "../../replay/compare";

/** Other inputs round differently, so a tolerance leaves this much room. */
const HEADROOM = 2;
/** Wide types are given what `allclose` and `assert_close` give them by default. */
const LEAST_RTOL: Partial<Record<FloatDtype, number>> = { float32: 1e-5, float64: 1e-7 };

export interface Tolerance {
  readonly rtol: number;
  readonly atol: number;
}

/** The largest relative error of one rounding. */
export function roundoffOf(dtype: FloatDtype): number {
  return ulp(floatFormats[dtype], 1) / 2;
}

/** The float type with the fewest digits, or float64 where there is none. */
export function narrowestOf(dtypes: Iterable<string>): FloatDtype {
  let narrowest: FloatDtype = "float64";
  for (const dtype of dtypes) {
    if (isFloat(dtype) && roundoffOf(dtype) > roundoffOf(narrowest)) narrowest = dtype;
  }
  return narrowest;
}

/** The next of 1, 2 and 5 times a power of ten. */
export function roundedUp(value: number): number {
  if (value <= 0) return 0;
  const exponent = Math.floor(Math.log10(value));
  const steps = [1, 2, 5, 10].map((digit) => Number(`${digit}e${exponent}`));
  return steps.find((step) => step >= value) ?? value;
}

/** It passes in either order of the two. Null where a NaN or a lone infinity fails under any. */
export function toleranceFor(
  first: HostTensor,
  second: HostTensor,
  computedIn: FloatDtype = narrowestOf([first.dtype, second.dtype]),
): Tolerance | null {
  const rtol = roundedUp(
    Math.max(2 * HEADROOM * roundoffOf(computedIn), LEAST_RTOL[computedIn] ?? 0),
  );
  const [a, b] = [valuesOf(first), valuesOf(second)];
  let largest = 0;
  for (let i = 0; i < a.length; i++) {
    const gap = distance(a[i], b[i]);
    if (gap === Infinity || Number.isNaN(a[i])) return null;
    largest = Math.max(largest, gap);
  }
  let excess = 0;
  for (let i = 0; i < a.length; i++) {
    const size = Math.min(Math.abs(Number(a[i])), Math.abs(Number(b[i])));
    if (size < Infinity) excess = Math.max(excess, distance(a[i], b[i]) - (rtol * size) / HEADROOM);
  }
  // An element near zero keeps the error of its terms, so some `atol` is always needed.
  return { rtol, atol: roundedUp(Math.max(HEADROOM * excess, largest / HEADROOM)) };
}

/** As arguments of `assert_close` and `allclose`, in the script's language. */
export function toleranceText(
  { rtol, atol }: Tolerance,
  language: "python" | "typescript",
): string {
  const [relative, absolute] = [rtol, atol].map(boundText);
  return language === "python"
    ? `rtol=${relative}, atol=${absolute}`
    : `{ rtol: ${relative}, atol: ${absolute} }`;
}
