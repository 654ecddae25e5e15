/** How NaN and the infinities are drawn: each has a colour outside every ramp, and a shape. */
import { marks } from "../../engine/protocol";

export interface Mark {
  bit: number;
  name: string;
  colour: string;
  /** An SVG path around the origin. */
  shape: string;
}

export const MARK_INK = "#000000";

/** The gravest first. Attention masks are full of -inf, so that one is calm. */
export const MARKS: readonly Mark[] = [
  {
    bit: marks.nan,
    name: "NaN",
    colour: "#ff5fb0",
    shape: "M-3-2l1-1 2 2 2-2 1 1-2 2 2 2-1 1-2-2-2 2-1-1 2-2z",
  },
  { bit: marks.positiveInfinity, name: "+inf", colour: "#c9a7ff", shape: "M0-3l3 5h-6z" },
  { bit: marks.negativeInfinity, name: "-inf", colour: "#8f8f8f", shape: "M0 3l3-5h-6z" },
];

export function markOf(value: number): Mark | null {
  if (Number.isFinite(value)) return null;
  if (Number.isNaN(value)) return MARKS[0];
  return value > 0 ? MARKS[1] : MARKS[2];
}
