/** Chooses the ops worth a close look, since a loop may write harmless infinities at every turn. */
import { elementCount } from "../../../kernels/layout";
import { versionsUnder } from "../../trace/tensor-reader";
import type { Op } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { valuesReadBy, writtenBy } from "../evidence/dataflow";
import { stepKey } from "../evidence/loops";
import { nonFiniteArgumentsOf, nonFiniteReadBy, nonFiniteWrittenBy } from "./contents";
import { spreadOf } from "./spread";
import { poisons, symptomOf } from "./symptoms";

/** Every step is examined this often. */
const FIRST_TRIES = 2;
const MOST_TRIES = 16;
/** Ops that the spreads of harmless values may visit in all. */
const MOST_VISITS = 100_000;

/** By statistics alone: whether the op wrote a kind of value that it was not given. */
export function isNew(analysis: Analysis, op: Op): boolean {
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

export class Screen {
  private readonly steps = new Map<string, { seen: number; tried: number }>();
  private visits = 0;

  constructor(private readonly analysis: Analysis) {}

  /** A step's first turns, then ever fewer of them, and any whose bad value shows somewhere. */
  admits(op: Op): boolean {
    if (readsUnwritten(op)) return false;
    const isFresh = isNew(this.analysis, op);
    const key = tryKey(op, isFresh);
    const step = this.steps.get(key) ?? { seen: 0, tried: 0 };
    this.steps.set(key, step);
    step.seen++;
    if (step.tried >= (isFresh ? MOST_TRIES : FIRST_TRIES)) return false;
    const isDue = step.seen <= FIRST_TRIES || Number.isInteger(Math.log2(step.seen) / 2);
    if (!isDue && !this.shows(op)) return false;
    step.tried++;
    return true;
  }

  private shows(op: Op): boolean {
    if (this.visits > MOST_VISITS) return false;
    const spread = spreadOf(this.analysis, { op, made: nonFiniteWrittenBy(op) });
    this.visits += spread.reach.size;
    return symptomOf(this.analysis, spread, poisons) !== null;
  }
}
