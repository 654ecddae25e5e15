/** Where the script set two tensors side by side, and whether that ended it. */
import type { ChainLink } from "../../protocol";
import type { Op, Site, Trace, Value } from "../../trace/trace";
import { shortName, writersOf } from "./dataflow";
import type { Lineage } from "./lineage";
import { framesOf, lineKey } from "./places";

const TESTS = /^(equal|allclose)$/;
const ELEMENTWISE_TESTS = /^(eq|ne|isclose)$/;
const DIFFERENCES = /^(sub|dist|mse_loss|l1_loss)$/;
const MOVES = /^(to_copy|clone|copy_)$/;
const MEASURES =
  /^(abs|pow|square|sqrt|a?max|mean|sum|.*norm|all|any|[lg][te]|to_copy|local_scalar_dense)$/;
const LONGEST_MEASURE = 8;
/** An `if` that raises stands this near to its `raise`. */
const LINES_TO_RAISE = 3;
/** Of a comparison in a loop, only this many first and last turns are traced back. */
const TURNS_AT_EACH_END = 2;

export interface Comparison {
  readonly site: Site;
  readonly op: Op | null;
  readonly sides: readonly [Value, Value];
  /** Whether it ended the script. */
  readonly fatal: boolean;
}

/** A comparison of unequal tensors, with the draws that only one side depends on. */
export interface Mismatch extends Comparison {
  readonly ownDraws: readonly [Op[], Op[]];
}

export function isComparing(op: Op): boolean {
  const name = shortName(op);
  const compares = [TESTS, ELEMENTWISE_TESTS, DIFFERENCES].some((names) => names.test(name));
  return compares && op.inputs.length === 2;
}

/** The exception that ended the script, unless it is the stand-in's fault. */
export function failureOf({ exception }: Trace): Trace["exception"] {
  return exception?.standInLimit ? null : exception;
}

export function failedAnAssertion(trace: Trace): boolean {
  return /Assert/.test(failureOf(trace)?.type ?? "");
}

/** Whether the script ended on this line, or on an assertion straight after this op. */
export function endedAt(trace: Trace, site: Site, op: Op | null): boolean {
  const failure = failureOf(trace);
  if (!failure || trace.ops.at(-1)?.raised) return false;
  const isAtFailure = (place: Site) => framesOf(place).includes(lineKey(failure));
  if (isAtFailure(site)) return true;
  // `assert_close` leaves no op, so it may have failed after the last one.
  const compared = trace.comparisons.at(-1);
  if (compared && !compared.passed && isAtFailure(compared.site)) return false;
  return op !== null && op === trace.ops.at(-1) && failedAnAssertion(trace);
}

/** Whether the script ended in the body of an `if` on this line, with one of these errors. */
export function raisedJustAfter(trace: Trace, site: Site, types: RegExp): boolean {
  const failure = failureOf(trace);
  if (!failure || failure.file !== site.file) return false;
  const lines = (failure.line ?? -1) - (site.line ?? 0);
  return lines >= 0 && lines <= LINES_TO_RAISE && types.test(failure.type);
}

/** The op that last changed the numbers, looking through moves between devices. */
function computedBy(value: Value): string {
  let op = writersOf(value).at(0);
  while (op && MOVES.test(shortName(op))) op = op.inputs.slice(-1).flatMap(writersOf).at(0);
  return op?.draw ? "draw" : (op?.name ?? "");
}

/** The last op of a chain that does nothing but measure this op's result. Null if it is used. */
function measureOf(op: Op): Op | null {
  const chain = new Set([op]);
  for (const link of chain) {
    for (const reader of link.results.flatMap((result) => result.readers)) {
      if (!MEASURES.test(shortName(reader)) || chain.size > LONGEST_MEASURE) return null;
      chain.add(reader);
    }
  }
  return [...chain].at(-1) ?? null;
}

function isUnequal(op: Op): boolean {
  const figures = op.results.at(0)?.version?.statistics;
  if (!figures) return false;
  const countsMatches = /^(eq|isclose)$/.test(shortName(op));
  return countsMatches ? figures.zeroCount > 0 : figures.zeroCount < figures.count;
}

function failedComparisonBy(trace: Trace, op: Op): Comparison | null {
  if (op.twinOf || op.backward || !isComparing(op)) return null;
  const name = shortName(op);
  const [left, right] = op.inputs;
  let last: Op | null = op;
  if (TESTS.test(name)) {
    if (op.scalar !== false) return null;
  } else {
    if (!isUnequal(op) || String(left.shape) !== String(right.shape)) return null;
    // Most differences are plain arithmetic. One that compares has like sides and is only measured.
    if (computedBy(left) !== computedBy(right)) return null;
    last = measureOf(op);
    if (!last) return null;
  }
  return { site: op.site, op, sides: [left, right], fatal: endedAt(trace, op.site, last) };
}

function failedComparisons(trace: Trace): Comparison[] {
  const differentiated = new Set(trace.ops.map((op) => op.backward?.forward));
  const byOps = trace.ops.flatMap((op) =>
    differentiated.has(op.index) ? [] : (failedComparisonBy(trace, op) ?? []),
  );
  const asserted = trace.comparisons
    .filter(({ passed }) => !passed)
    .map(({ site, actual, expected }): Comparison => {
      return { site, op: null, sides: [actual, expected], fatal: endedAt(trace, site, null) };
    });
  return [...asserted, ...byOps];
}

/** The one that ended the script comes first. */
export function mismatchesIn(lineage: Lineage): Mismatch[] {
  const byLine = new Map<string, Comparison[]>();
  for (const comparison of failedComparisons(lineage.trace)) {
    const turns = byLine.get(lineKey(comparison.site)) ?? [];
    if (turns.length === 2 * TURNS_AT_EACH_END) turns.splice(TURNS_AT_EACH_END, 1);
    turns.push(comparison);
    byLine.set(lineKey(comparison.site), turns);
  }
  const mismatches = [...byLine.values()].flat().map((comparison): Mismatch => {
    const [left, right] = comparison.sides.map((side) => lineage.drawsBehind(side));
    const only = (own: Set<Op>, other: Set<Op>) =>
      [...own].filter((op) => !other.has(op)).sort((a, b) => a.index - b.index);
    return { ...comparison, ownDraws: [only(left, right), only(right, left)] };
  });
  return mismatches.sort((a, b) => Number(b.fatal) - Number(a.fatal));
}

export function mismatchLink({ site, op, fatal }: Comparison): ChainLink {
  const message = `the comparison finds a difference${fatal ? ", which ends the script" : ""}`;
  return { op: op?.index ?? null, file: site.file, line: site.line, message };
}
