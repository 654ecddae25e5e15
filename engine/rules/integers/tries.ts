/** Which turns of a long loop are read. */
import { elementCount } from "../../../kernels/layout";
import type { Op } from "../../trace/trace";

const MOST_TRIES = 200;
const ELEMENTS_PER_STEP = 4e6;

/** The first turns and an even spread up to the last, since a counter may wrap only late. */
export function triesOf(step: readonly Op[]): readonly Op[] {
  const values = [...step[0].inputs, ...step[0].results];
  const elements = values.reduce((sum, { shape }) => sum + elementCount(shape), 1);
  const half = Math.ceil(Math.min(MOST_TRIES, ELEMENTS_PER_STEP / elements) / 2);
  if (step.length <= 2 * half) return step;
  const stride = (step.length - half) / half;
  const later = Array.from({ length: half }, (_, i) => half - 1 + Math.round((i + 1) * stride));
  return [...step.slice(0, half), ...later.map((turn) => step[turn])];
}
