import { isFloat } from "../../kernels/dtype";
import type { Element } from "../../kernels/elements";

/** Text that reads back as exactly this element. The narrow floats are short enough to give whole. */
export function elementText(value: Element, dtype: string): string {
  if (dtype === "bool") return value ? "true" : "false";
  if (typeof value === "bigint" || !isFloat(dtype)) return String(value);
  if (Object.is(value, -0)) return "-0";
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "NaN" : value > 0 ? "inf" : "-inf";
  const whole = String(value);
  if (dtype === "float64" || (dtype !== "float32" && whole.length <= 14)) return whole;
  for (let digits = 1; ; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value || digits === 9) return String(short);
  }
}

/** For sentences: six significant digits, and thousands marked. */
export function roundedText(value: number): string {
  if (!Number.isFinite(value)) return elementText(value, "float64");
  const size = Math.abs(value);
  if (size >= 1e9 || (size < 1e-4 && size > 0)) return Number(value.toPrecision(4)).toExponential();
  return value.toLocaleString("en-US", { maximumSignificantDigits: 6 });
}
