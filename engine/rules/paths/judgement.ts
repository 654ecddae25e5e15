/** Sets two unequal results beside the reference, and says what parts them. */
import { type FloatDtype, isFloat } from "../../../kernels/dtype";
import { type HostTensor, valuesOf } from "../../../kernels/elements";
import { REFERENCE } from "../../lanes/engine-lane";
import { distance, largestFinite } from "../../replay/compare";
import type { Op, Value } from "../../trace/trace";
import { isCompiledCall } from "../../trace/twins";
import type { Analysis } from "../analysis";
import { shortName, valuesReadBy, writersOf, writtenBy } from "../evidence/dataflow";
import { Float64Run } from "./float64-run";
import { type Both, both, calculates, type Parting } from "./parting";
import { narrowestOf, roundoffOf } from "./tolerance";

/** Constants and inputs that were rounded before the float64 run part its sides by this many roundoffs. */
const INPUT_ROUNDOFFS = 8;
/** Rounding explains an error of this many roundoffs of the result's terms, up to this share of them. */
const USUAL_ROUNDOFFS = 256;
const USUAL_SHARE = 0.05;
/** Where a problem is ill-conditioned both sides suffer, so one is off only if this much worse. */
const WORSE_FACTOR = 16;
/** An error of this share of the result is never called rounding, however the other side fares. */
const LOST_SHARE = 0.25;
const SUMS = /^(add_?|sub_?|sum|cumsum|mean|index_add_?|scatter_add_?)$/;
const PRODUCTS = /^((add|b|badd?b)?mm|mv|dot|convolution)$/;

export interface Side {
  readonly value: Value;
  readonly recorded: HostTensor;
  readonly run: Float64Run;
  readonly exact: HostTensor;
  /** The largest distance between the two. */
  readonly error: number;
  /** False where an op could not be computed again, so that `error` leaves that op's out. */
  readonly isComplete: boolean;
  /** The narrowest type on its way. */
  readonly dtype: FloatDtype;
}

export type Verdict =
  { kind: "rounding" } | { kind: "different" } | { kind: "off"; side: number; op: Op };

export interface Judgement {
  readonly parting: Parting;
  readonly sides: Both<Side>;
  /** The largest distance between the sides as recorded, and in float64. */
  readonly gap: number;
  readonly exactGap: number;
  /** The float64 gap that the rounding of their inputs can make. */
  readonly noise: number;
  readonly verdict: Verdict;
}

export function gapBetween(first: HostTensor, second: HostTensor): number {
  const [a, b] = [valuesOf(first), valuesOf(second)];
  let largest = 0;
  for (let i = 0; i < a.length; i++) largest = Math.max(largest, distance(a[i], b[i]));
  return largest;
}

/** The share of its size by which rounding can move a result of this type. */
export function usualShare(dtype: FloatDtype): number {
  return Math.min(USUAL_ROUNDOFFS * roundoffOf(dtype), USUAL_SHARE);
}

function dtypesOf(ops: readonly Op[]): string[] {
  return ops.flatMap((op) => writtenBy(op).map(({ dtype }) => dtype));
}

/** A sum that cancels keeps the error of its terms, so they set the scale. 0 for any other last step. */
function termsOf(analysis: Analysis, steps: readonly Op[]): number {
  const last = steps.at(-1);
  const name = last ? shortName(last) : "";
  if (!last || !(SUMS.test(name) || PRODUCTS.test(name))) return 0;
  const sizes = valuesReadBy(last).map((input) => largestFinite(analysis.read(input)));
  if (SUMS.test(name)) return sizes.reduce((most, size) => Math.max(most, size), 0);
  const [left, right] = name === "convolution" ? sizes : sizes.slice(-2);
  return left * right;
}

/** The op that enlarges the relative error most. */
function worstStep(analysis: Analysis, ops: readonly Op[], { run, dtype }: Side): Op {
  const errors = new Map<Op, number>();
  let worst = { op: ops[0], growth: 0 };
  for (const op of ops) {
    const shares = writtenBy(op).map((value) => {
      const [recorded, exact] = [analysis.read(value), run.read(value)];
      const gap = recorded && exact ? gapBetween(recorded, exact) : 0;
      return gap === 0 ? 0 : Math.min(1, gap / largestFinite(exact));
    });
    const error = Math.max(0, ...shares);
    errors.set(op, error);
    const inherited = valuesReadBy(op)
      .flatMap(writersOf)
      .reduce((most, source) => Math.max(most, errors.get(source) ?? 0), roundoffOf(dtype));
    if (error / inherited > worst.growth) worst = { op, growth: error / inherited };
  }
  return worst.op;
}

export function isBeyondRounding(op: Op): boolean {
  return op.checks.get(REFERENCE)?.check.verdict === "diverged";
}

function offSide(analysis: Analysis, { own, steps }: Parting, sides: Both<Side>): Verdict | null {
  const side = sides[0].error >= sides[1].error ? 0 : 1;
  const [worse, better] = [sides[side], sides[1 - side]];
  if (own[side].length === 0) return null;
  const faulty = own[side].find(isBeyondRounding);
  if (faulty && worse.error > WORSE_FACTOR * better.error) return { kind: "off", side, op: faulty };

  const terms = steps.filter((ops) => ops.length > 0).map((ops) => termsOf(analysis, ops));
  const scale = Math.max(largestFinite(worse.exact), terms.length > 0 ? Math.min(...terms) : 0);
  const suffered = (better.error / roundoffOf(better.dtype)) * roundoffOf(worse.dtype);
  const allowed = Math.max(
    usualShare(worse.dtype) * scale,
    Math.min(WORSE_FACTOR * suffered, LOST_SHARE * scale),
  );
  const isDiscrete = !isFloat(worse.value.dtype);
  if (worse.error <= (isDiscrete ? 0 : allowed) && worse.error < Infinity) return null;
  return { kind: "off", side, op: worstStep(analysis, own[side], worse) };
}

/** Null where values are missing, or the sides hold the same numbers. */
export async function judge(
  analysis: Analysis,
  values: Both<Value>,
  parting: Parting,
): Promise<Judgement | null> {
  const [first, second] = both(values, (value) => analysis.read(value));
  const gap = first && second ? gapBetween(first, second) : 0;
  if (!first || !second || gap === 0) return null;
  const { own, alike } = parting;
  const runs = [await Float64Run.of(analysis, own[0]), await Float64Run.of(analysis, own[1])];
  // A compiled graph shows no ops. Its twin says what it is meant to compute.
  const isTwinned = own[0].some(isCompiledCall) && own[1].some((op) => op.twinOf);
  const secondExact = runs[1].read(values[1]);
  const firstExact = isTwinned ? secondExact : runs[0].read(values[0]);
  if (!firstExact || !secondExact) return null;

  const sides = both(values, (value, side): Side => {
    const [recorded, exact] = side === 0 ? [first, firstExact] : [second, secondExact];
    const dtype = narrowestOf([value.dtype, ...dtypesOf(own[isTwinned ? 1 : side])]);
    const isComplete = !runs[isTwinned ? 1 : side].skipped.some(calculates);
    const error = gapBetween(recorded, exact);
    return { value, recorded, run: runs[side], exact, error, isComplete, dtype };
  });
  const skipped = runs.flatMap((run) => run.skipped);
  const given = own.flat().filter((op) => /lift_fresh/.test(op.name));
  const inputType = narrowestOf(["float32", ...dtypesOf([...alike, ...given, ...skipped])]);
  const isAllDouble = sides.every(({ dtype }) => dtype === "float64");
  const roundoff = roundoffOf(isAllDouble ? "float64" : inputType);
  const isRough = isAllDouble || skipped.some(calculates);
  const share = Math.min(USUAL_SHARE, roundoff * (isRough ? USUAL_ROUNDOFFS : INPUT_ROUNDOFFS));
  const terms = Math.min(...parting.steps.map((steps) => termsOf(analysis, steps)));
  const size = Math.max(largestFinite(firstExact), largestFinite(secondExact), isRough ? terms : 0);
  const noise = isFloat(first.dtype) ? share * size : 0;

  const exactGap = gapBetween(firstExact, secondExact);
  // Float64 sides are their own reference, which leaves only the size of the gap to go by.
  const least =
    isAllDouble && noise > 0 ? Math.max(noise, size * roundoffOf("float32") ** 1.5) : noise;
  const verdict: Verdict =
    exactGap > least && exactGap >= gap / 2
      ? { kind: "different" }
      : (offSide(analysis, parting, sides) ?? { kind: "rounding" });
  return { parting, sides, gap, exactGap, noise: least, verdict };
}
