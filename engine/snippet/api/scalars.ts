import { FloatScalar, shown } from "../runtime/handles";
import type { Float } from "./types";

/** A number that acts as Python's `float` even where it is whole: `torch.float(2)` is `2.0`. */
export function float(value: number | bigint): Float {
  if (typeof value === "number" || typeof value === "bigint") return new FloatScalar(Number(value));
  throw new TypeError(`float takes a number, not ${shown(value)}. Cast a tensor with x.float().`);
}
