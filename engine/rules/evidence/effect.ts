/** How far a tensor with a fault is from the same tensor without it. */
import { type Element, type HostTensor, valuesOf } from "../../../kernels/elements";
import { coordinatesOf } from "../../../kernels/layout";
import { distance } from "../../replay/compare";

/** An element counts as changed where it is off by this much of its own size. */
const CHANGED_FRACTION = 0.1;

export interface Effect {
  /** The largest difference over the largest mended magnitude. Infinite with `nonFinite`. */
  readonly gap: number;
  /** Elements that are off by a tenth of their own size or more. */
  readonly changed: number;
  /** Elements that are NaN or infinite on one side only. */
  readonly nonFinite: number;
  readonly total: number;
  /** The element with the largest difference. */
  readonly worst: { at: number[]; faulty: Element; mended: Element };
}

/** Null where they are equal. */
export function effectOn(faulty: HostTensor, mended: HostTensor): Effect | null {
  const got = valuesOf(faulty);
  const wanted = valuesOf(mended);
  const counts = { changed: 0, nonFinite: 0, total: got.length };
  let [largest, scale, worst] = [0, 0, -1];
  for (let i = 0; i < got.length; i++) {
    const size = Math.abs(Number(wanted[i]));
    if (size > scale && size < Infinity) scale = size;
    const apart = distance(got[i], wanted[i]);
    if (apart === 0) continue;
    if (apart === Infinity) counts.nonFinite++;
    if (!(apart < CHANGED_FRACTION * size)) counts.changed++;
    if (apart > largest) [largest, worst] = [apart, i];
  }
  if (worst < 0) return null;
  const at = coordinatesOf(faulty.shape, worst);
  const element = { at, faulty: got[worst], mended: wanted[worst] };
  return { gap: largest / scale, ...counts, worst: element };
}
