/** Floats that no integer of the dtype stands for. */
import { integerRange } from "../../../kernels/dtype";
import { denseTensor, encode, type HostTensor } from "../../../kernels/elements";
import type { Op } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { type Cast, type Converted, convertedBy } from "./casts";
import { certainArrival, harmOfMending } from "./consequence";
import type { Arrival } from "../evidence/outcomes";
import { fits, limitsOf, plainName } from "./ranges";

export interface BadCast {
  readonly cast: Cast;
  readonly converted: Converted;
  readonly count: number;
  /** The position of the element to show. */
  readonly worst: number;
}

export function mayBeOutOfRange({ op, range, dtype }: Cast): boolean {
  // The other ops check their scalar, and raise.
  return /copy/.test(plainName(op)) && !fits(range, dtype);
}

function examine(analysis: Analysis, cast: Cast): (BadCast & { clamped: HostTensor }) | null {
  const converted = convertedBy(analysis, cast);
  if (!converted) return null;
  const { dtype } = cast;
  const limits = limitsOf(dtype);
  const { min, max } = integerRange(dtype);
  const mended = Array.from(converted.after);
  let [count, worst, furthest] = [0, -1, -1];
  for (let i = 0; i < mended.length; i++) {
    const value = Number(converted.before[i]);
    if (Math.trunc(value) >= limits.min && value < limits.max + 1) continue;
    count++;
    // NaN has no right integer. The maximum differs from what devices give, so its spread shows.
    mended[i] = value < 0 ? min : max;
    const excess = Number.isNaN(value)
      ? Infinity
      : Math.max(limits.min - value, value - limits.max);
    if (excess > furthest) [worst, furthest] = [i, excess];
  }
  if (count === 0) return null;
  const clamped = denseTensor(dtype, converted.shape, encode(dtype, mended));
  return { cast, converted, count, worst, clamped };
}

/** The casts of one step that were out of range, if the script's results show it. */
export async function outOfRangeIn(
  analysis: Analysis,
  casts: readonly Cast[],
): Promise<{ bad: BadCast[]; arrival: Arrival } | null> {
  const bad = casts.flatMap((cast) => examine(analysis, cast) ?? []);
  if (bad.length === 0) return null;
  const clamped = new Map<Op, HostTensor>(bad.map((each) => [each.cast.op, each.clamped]));
  const harm = await harmOfMending(analysis, clamped);
  // A test or an index may fail with the clamped values too, which hides it from the comparison.
  const certain = harm?.outcome.fatal ? null : certainArrival(analysis, [...clamped.keys()]);
  if (certain?.outcome.fatal) return { bad, arrival: certain };
  if (!harm) return null;
  const isFinite = Number.isFinite(bad[0].converted.before[bad[0].worst]);
  return { bad, arrival: isFinite ? harm : { outcome: harm.outcome, path: harm.path } };
}
