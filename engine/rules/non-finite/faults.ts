/** The first ops that made a NaN or an infinity which did harm. Three rules share this search. */
import { elementCount } from "../../../kernels/layout";
import { wroteNonFinite } from "../../trace/non-finite";
import { versionsUnder } from "../../trace/tensor-reader";
import type { Op } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { valuesReadBy, writtenBy } from "../evidence/dataflow";
import type { Effect } from "../evidence/effect";
import { type Harm, harmOf } from "../evidence/harm";
import { stepKey } from "../evidence/loops";
import { weightOf } from "../evidence/outcomes";
import { type Birth, birthAt } from "./births";
import { baseName, nonFiniteArgumentsOf, nonFiniteReadBy, nonFiniteWrittenBy } from "./contents";
import { flushBehind, type FlushedOperand } from "./flushes";
import { type Growth, growthBefore } from "./growth";
import { type Spread, spreadOf } from "./spread";
import { type Symptom, symptomOf, testsFiniteness } from "./symptoms";

/** A step is examined closely this often. After that, only when its bad value shows somewhere. */
const TRIES_PER_STEP = 2;
const MOST_TRIES_PER_STEP = 12;
/** Ops that the spreads of harmless values may visit in all. */
const MOST_VISITS = 100_000;
/** An overflow that ends in finite values matters from this share of the result's size. */
const HIDDEN_GAP = 0.01;
/** 1 / (1 + exp(200)) gives 0 for 1e-87, which is no harm though it is wholly wrong. */
const NEGLIGIBLE = 1e-7;

export interface Fault {
  readonly birth: Birth;
  readonly arrival: Harm | Symptom;
  readonly spoils: ReadonlySet<Op>;
  /** The ops of the same step that made such a value too. */
  readonly turns: readonly Op[];
  readonly flushed?: FlushedOperand | null;
  readonly growth?: Growth | null;
}

function matters({ nonFinite, gap, worst }: Effect): boolean {
  const apart = Math.abs(Number(worst.faulty) - Number(worst.mended));
  return nonFinite > 0 || (gap > HIDDEN_GAP && apart > NEGLIGIBLE);
}

/** An infinity that is the right answer does harm only as a NaN, a gradient, a loss or a failure. */
function poisons({ kind, outcome, path, carrier }: Symptom): boolean {
  if (kind.nan || outcome.fatal) return true;
  return path.slice(0, path.indexOf(carrier) + 1).some((op) => {
    const isCost = Boolean(op.results.at(0)?.version?.statistics?.positiveInfinityCount);
    const name = baseName(op);
    return op.backward || /^mean$|loss|^kl_div$/.test(name) || (name === "sum" && isCost);
  });
}

/** A loss scaler raises its scale until gradients overflow, and then skips that step. */
function isCaughtByScaler(analysis: Analysis, { origin, reach, ends }: Spread): boolean {
  const readers = [...reach.keys(), ...ends.keys()];
  if (!origin.backward) return false;
  if (readers.some(({ name }) => name.includes("_amp_foreach_non_finite_check"))) return true;
  if (!readers.some(testsFiniteness)) return false;
  // One written by hand tests the gradients, and a later step has finite ones.
  const key = stepKey(origin);
  const later = analysis.ops.filter((op) => op.index > origin.index && op.name === origin.name);
  const forwards = new Set(analysis.ops.map((op) => op.backward?.forward));
  const isFedBack = [...reach.keys()].some((op) => forwards.has(op.index));
  return !isFedBack && later.some((op) => stepKey(op) === key && !wroteNonFinite(op));
}

async function harmOfOverflow(analysis: Analysis, birth: Birth, spread: Spread) {
  const { op, exact, recorded } = birth;
  const symptom = symptomOf(analysis, spread, () => true);
  const saturates = (next: Op) => baseName(next) === "nan_to_num" && spread.ends.get(next) === op;
  const stopsAt = (next: Op) => saturates(next) || (!symptom && testsFiniteness(next));
  const harm = exact === null ? null : await harmOf(analysis, [op], { matters, stopsAt });
  if (harm?.isSeen && !(symptom && weightOf(symptom.outcome) > weightOf(harm.outcome))) return harm;
  if (symptom || !harm) return symptom;
  // Where the values give out while it is still infinite, it may yet prove a mask or a tail.
  const mayBeHarmless = recorded < 0 || baseName(op).startsWith("exp");
  return harm.effect.nonFinite > 0 && mayBeHarmless ? null : harm;
}

/** Backward ops repeat a forward op's fault without reading its result. */
export function aftermathOf(analysis: Analysis, spoilt: Iterable<Op>): Set<Op> {
  const seeds = new Set(spoilt);
  const indices = new Set(Array.from(seeds, ({ index }) => index));
  for (const op of analysis.ops) {
    if (indices.has(op.backward?.forward ?? -1) && wroteNonFinite(op)) seeds.add(op);
  }
  const reach = analysis.flow.downstream(seeds, (_, from) => wroteNonFinite(from));
  return new Set(reach.keys());
}

async function faultAt(analysis: Analysis, birth: Birth, spread: Spread) {
  if (birth.kind === "overflow") {
    const arrival = await harmOfOverflow(analysis, birth, spread);
    return arrival && { arrival, growth: growthBefore(analysis, birth.op) };
  }
  const any = symptomOf(analysis, spread, () => true);
  if (!any) return null;
  const flushed = await flushBehind(analysis, birth);
  const isWrong = birth.kind === "invalid" || flushed;
  const arrival = isWrong ? any : symptomOf(analysis, spread, poisons);
  return arrival && { arrival, flushed };
}

/** By statistics alone: whether the op wrote a kind of value that it was not given. */
function isNew(analysis: Analysis, op: Op): boolean {
  const [written, read] = [nonFiniteWrittenBy(op), nonFiniteReadBy(analysis, op)];
  const asked = nonFiniteArgumentsOf(op);
  if (read.nan || asked.nan) return false;
  return written.nan || (!read.infinity && !asked.infinity);
}

function readsUnwritten(op: Op): boolean {
  return valuesReadBy(op).some(
    (value) => value.version && elementCount(value.shape) > 0 && versionsUnder(value).length === 0,
  );
}

/** An overflow at a step that carries a mask's -inf at every turn still gets tries of its own. */
function tryKey(op: Op, isFresh: boolean): string {
  const figures = writtenBy(op).at(0)?.version?.statistics;
  const counts = [figures?.nanCount, figures?.positiveInfinityCount];
  return `${stepKey(op)} ${isFresh} ${counts.map(Boolean)}`;
}

/** Once a loop has diverged, each of its steps overflows in its own time. */
function restOfLoop({ ops }: Analysis, first: Op): Op[] {
  const looped = new Set(ops.filter(({ index }) => index < first.index).map(stepKey));
  return ops.filter(
    (op) => op.index > first.index && wroteNonFinite(op) && looped.has(stepKey(op)),
  );
}

async function search(analysis: Analysis): Promise<Fault[]> {
  const suspects = analysis.ops.filter((op) => wroteNonFinite(op) && !readsUnwritten(op));
  const faults: Fault[] = [];
  const explained = new Set<Op>();
  const tries = new Map<string, number>();
  let visits = 0;
  for (const op of suspects) {
    if (explained.has(op)) continue;
    const isFresh = isNew(analysis, op);
    const key = tryKey(op, isFresh);
    const tried = tries.get(key) ?? 0;
    if (tried >= TRIES_PER_STEP) {
      if (!isFresh || tried >= MOST_TRIES_PER_STEP || visits > MOST_VISITS) continue;
      const glance = spreadOf(analysis, { op, made: nonFiniteWrittenBy(op) });
      visits += glance.reach.size;
      if (!symptomOf(analysis, glance, poisons)) continue;
      if (isCaughtByScaler(analysis, glance)) {
        for (const each of glance.reach.keys()) explained.add(each);
        continue;
      }
    }
    tries.set(key, tried + 1);
    const birth = await birthAt(analysis, op);
    if (!birth) continue;
    const mayBeMask = birth.kind === "pole" && birth.recorded < 0;
    const spread = spreadOf(analysis, { op, made: nonFiniteWrittenBy(op), mayBeMask });
    if (birth.kind === "overflow" && isCaughtByScaler(analysis, spread)) {
      for (const each of spread.reach.keys()) explained.add(each);
      continue;
    }
    const found = await faultAt(analysis, birth, spread);
    if (!found) continue;
    const { arrival } = found;
    const changed = "spoilt" in arrival ? arrival.spoilt : [];
    const later = "growth" in found && found.growth ? restOfLoop(analysis, op) : [];
    const spoils = aftermathOf(analysis, [
      ...spread.reach.keys(),
      ...arrival.path,
      ...changed,
      ...later,
    ]);
    const step = suspects.filter((each) => each.index >= op.index && stepKey(each) === stepKey(op));
    const turns = step.filter((each) => each === op || isNew(analysis, each));
    faults.push({ ...found, birth, spoils, turns });
    for (const each of [...spoils, ...aftermathOf(analysis, turns)]) explained.add(each);
  }
  return faults;
}

const searches = new WeakMap<Analysis, Promise<Fault[]>>();

export function faultsIn(analysis: Analysis): Promise<Fault[]> {
  const found = searches.get(analysis) ?? search(analysis);
  searches.set(analysis, found);
  return found;
}
