import { interpolateViridis } from "d3-scale-chromatic";

/** Outside viridis, and distinct from all of it for colour-blind readers too. */
export const NON_FINITE_COLOUR = "#ff4fa3";

/** Viridis's darkest part is left out, because it vanishes into a dark theme. */
const DARKEST = 0.25;

/** For a difference's share of the largest one, from 0 to 1. */
export function colourOf(share: number): string {
  return interpolateViridis(DARKEST + (1 - DARKEST) * share);
}

const stops = Array.from({ length: 9 }, (_, step) => colourOf(step / 8));
export const COLOUR_RAMP = `linear-gradient(to right, ${stops.join(", ")})`;
