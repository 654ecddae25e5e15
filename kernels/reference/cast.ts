import { type Dtype, integerRange, isFloat } from "../dtype";
import { type Element, type Elements, holdsBigInts } from "../elements";
import { workspace } from "./values";

/** A float64 that rounds to float32 as the integer itself would: lost bits leave it odd. */
function roundToOdd(value: bigint): number {
  const nearest = Number(value);
  if (Number.isSafeInteger(nearest)) return nearest;
  const sticky = value & 0x7ffn ? 1n : 0n;
  return Number((value >> 11n) | sticky) * 2 ** 11;
}

function saturateTo(dtype: Dtype): (value: number) => Element {
  const { min, max } = integerRange(dtype);
  const [low, high] = [Number(min), Number(max)];
  if (!holdsBigInts(dtype)) return (value) => Math.min(Math.max(Math.trunc(value), low), high) || 0;
  return (value) => (value <= low ? min : value >= high ? max : BigInt(Math.trunc(value) || 0));
}

/** Null where storing the value does all that is needed. */
function conversion(from: Dtype, to: Dtype): ((value: never) => Element) | null {
  if (to === "bool") return (value: Element) => (Number(value) === 0 ? 0 : 1);
  if (isFloat(from)) return isFloat(to) ? null : saturateTo(to);
  if (!holdsBigInts(from)) return holdsBigInts(to) ? BigInt : null;
  if (holdsBigInts(to)) return null;
  if (isFloat(to)) return to === "float64" ? Number : roundToOdd;
  return (value: bigint) => Number(BigInt.asIntN(32, value));
}

export function cast(from: Dtype, to: Dtype, values: Elements): Elements {
  const convert = conversion(from, to);
  if (!convert) return values;
  const result = workspace(to, values.length);
  for (let i = 0; i < values.length; i++) result[i] = convert(values[i] as never);
  return result;
}
