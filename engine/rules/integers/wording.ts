/** Phrases about integer dtypes. */
import { type Dtype, integerRange } from "../../../kernels/dtype";
import type { Element } from "../../../kernels/elements";
import { roundedText } from "../../inspect/number-text";

/** Every digit, with thousands marked, as far as they are known. */
export function wholeText(value: Element): string {
  const isExact = typeof value === "bigint" || Number.isSafeInteger(value);
  return isExact ? value.toLocaleString("en-US") : roundedText(value);
}

/** "uint8's 0 to 255". */
export function limitsText(dtype: Dtype): string {
  const { min, max } = integerRange(dtype);
  return `${dtype}'s ${wholeText(min)} to ${wholeText(max)}`;
}
