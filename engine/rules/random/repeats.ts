/** Draws that start from a state that an earlier draw started from, and what became of the two. */
import type { RandomStep } from "../../trace/random-history";
import type { Op, Trace, Value } from "../../trace/trace";
import { endedAt, isComparing } from "../evidence/comparisons";
import { shortName, writersOf } from "../evidence/dataflow";
import type { Lineage } from "../evidence/lineage";
import { framesOf } from "../evidence/places";
import { drawAlike, type DrawStep, isDraw, stateKey, stepsInsideAny } from "./random-steps";

/** How many ops past the later draw its consequences are followed. */
const HORIZON = 20_000;

/** A seeding, and the draws that followed from it. */
export interface Seeding {
  readonly step: RandomStep;
  readonly draws: DrawStep[];
}

/** The first time that one site repeated another's draw, or its own. */
export interface Repeat {
  readonly first: DrawStep;
  readonly second: DrawStep;
  /** The next draw of the same numbers, at the same site. */
  third?: DrawStep;
  /** What led to `second`. Absent for a key. */
  readonly seeding?: Seeding;
  /** Whether the site had drawn from another state before this seeding's line first took over. */
  readonly wasHijacked: boolean;
  count: number;
}

/** A restore or a clone repeats draws on purpose, so what follows from one is left out. */
export function repeatsIn(trace: Trace): Repeat[] {
  const recomputed = stepsInsideAny(trace, "recomputation");
  const seedings = new Map<number, Seeding | undefined>();
  const beforeForks = new Map<string, Seeding | undefined>();
  const latest = new Map<string, { draw: DrawStep; seeding?: Seeding }>();
  const firstSeeders = new Map<string, string | undefined>();
  const repeats = new Map<string, Repeat>();
  const stackOf = (step: RandomStep) => framesOf(step.site).join();
  for (const step of trace.random.steps) {
    const { id, device, library } = step.generator;
    const forked = `${step.fork?.id} ${id}`;
    if (step.action === "save" && step.fork) beforeForks.set(forked, seedings.get(id));
    if (step.action === "restore") seedings.set(id, beforeForks.get(forked));
    if (step.action === "seed") seedings.set(id, { step, draws: [] });
    if (!isDraw(step) || recomputed.has(step)) continue;
    const seeding = seedings.get(id);
    const seeder = seeding && stackOf(seeding.step);
    const stack = stackOf(step);
    if (!firstSeeders.has(stack)) firstSeeders.set(stack, seeder);
    if (!seeding && library !== "threefry") continue;
    seeding?.draws.push(step);
    const state = `${device} ${stateKey(step.before)}`;
    const earlier = latest.get(`${state} ${stack}`) ?? latest.get(state);
    for (const key of [state, `${state} ${stack}`]) latest.set(key, { draw: step, seeding });
    if (!earlier || (seeding && earlier.seeding === seeding)) continue;
    if (seeding && !drawAlike(earlier.draw.op, step.op)) continue;
    const key = `${stackOf(earlier.draw)} ${stack} ${seeder}`;
    const known = repeats.get(key);
    if (known) {
      known.count++;
      if (earlier.draw === known.second) known.third = step;
    } else {
      const wasHijacked = firstSeeders.get(stack) !== seeder;
      repeats.set(key, { first: earlier.draw, second: step, seeding, wasHijacked, count: 1 });
    }
  }
  return [...repeats.values()];
}

export interface Relation {
  /** The first op that computes with both, other than to compare or collect them. */
  meeting?: Op;
  /** Whether the script compared what came of the one with what came of the other. */
  compared: boolean;
  /** The comparison that ended the script because they were equal. */
  fatalEquality?: Op;
  /** The first op of a backward pass that depends on the earlier draw. */
  backward?: Op;
  /** Whether a drawn tensor was later updated in place, as a parameter is. */
  updated: boolean;
}

const FIRST = 1;
const SECOND = 2;
const BOTH = FIRST | SECOND;

/** What became of two groups of draws, each in order and not empty. */
export function relate(lineage: Lineage, earlier: DrawStep[], later: DrawStep[]): Relation {
  const [first, second] = [earlier[0], later[0]];
  const { trace } = lineage;
  const relation: Relation = { compared: false, updated: false };
  const marks = new Map<Op, number>([
    ...earlier.map(({ op }) => [op, FIRST] as const),
    ...later.map(({ op }) => [op, SECOND] as const),
  ]);
  const markOf = (ops: readonly Op[]) => ops.reduce((mark, op) => mark | (marks.get(op) ?? 0), 0);
  const storages = [first, second].map(({ op }) => op.results.at(0)?.version?.storage);
  const isDrawn = ({ version }: Value) => version !== null && storages.includes(version.storage);
  const end = Math.min(trace.ops.length, second.position + HORIZON);
  for (let position = first.position; position < end; position++) {
    const op = trace.ops[position];
    const mark = markOf(lineage.sourcesOf(op)) | (marks.get(op) ?? 0);
    if (mark === 0) continue;
    if (op.backward && mark & FIRST) relation.backward ??= op;
    if (relation.backward && op.writes.some(({ after }) => isDrawn(after))) relation.updated = true;
    if (mark === BOTH && !relation.meeting) {
      if (isComparing(op)) {
        relation.compared = true;
        if (op.scalar === true && endedAt(trace, op.site, op)) relation.fatalEquality = op;
        continue;
      }
      if (/^(cat|stack)$/.test(shortName(op))) continue;
      relation.meeting = op;
    }
    marks.set(op, mark);
  }
  relation.compared ||= trace.comparisons.some(({ actual, expected }) => {
    const [left, right] = [actual, expected].map((side) => markOf(writersOf(side)));
    return (left === FIRST && right === SECOND) || (left === SECOND && right === FIRST);
  });
  return relation;
}
