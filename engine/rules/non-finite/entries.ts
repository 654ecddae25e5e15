/** Bad values that no arithmetic made: they came in with the data, or the script wrote them. */
import { nonFiniteInRegion, wroteNonFinite } from "../../trace/non-finite";
import type { Op, Value, Version } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { baseName, isView, valuesReadBy, writtenBy } from "../evidence/dataflow";
import { bySteps } from "../evidence/loops";
import {
  isBad,
  isPartOfLoss,
  mixesElements,
  nonFiniteArgumentsOf,
  nonFiniteIn,
  nonFiniteWrittenBy,
} from "./contents";
import { overlap, type Source, type Spread, spreadOf } from "./spread";
import { poisons, servesAsMask, type Symptom, symptomOf, testsFiniteness } from "./symptoms";

const TRIES_PER_STEP = 16;

export interface Entry {
  readonly op: Op;
  readonly value: Value;
  readonly spread: Spread;
  readonly symptom: Symptom;
  /** Where the script masks these NaN, the op at which they get past the mask. */
  readonly leak: Op | undefined;
}

function sourcesIn(analysis: Analysis): Map<Op, Source & { value: Value }> {
  const sources = new Map<Op, Source & { value: Value }>();
  const readersOf = new Map<Version, Op[]>();
  for (const op of analysis.ops) {
    const asked = wroteNonFinite(op) && overlap(nonFiniteArgumentsOf(op), nonFiniteWrittenBy(op));
    if (asked && isBad(asked)) {
      sources.set(op, { op, made: asked, value: writtenBy(op)[0], mayBeMask: true });
    }
    for (const value of valuesReadBy(op)) {
      const { version } = value;
      if (!version || version.op || version.resaved || !isBad(nonFiniteInRegion(version))) continue;
      const { nan, infinity } = nonFiniteIn(analysis, value);
      if (!nan && !infinity) continue;
      const made = { nan, infinity: !nan };
      const source = { op, made, value, mayBeMask: true };
      const readers = readersOf.get(version) ?? [];
      if (!readersOf.has(version)) sources.set(op, { ...source, readers });
      readersOf.set(version, readers);
      if (isView(op)) continue;
      // Where the first op to see the data computes on it, that op stands for the entry.
      const isFirst = sources.get(op)?.readers === readers;
      if (isFirst && isBad(overlap(nonFiniteWrittenBy(op), made))) sources.set(op, source);
      else if (!isFirst) readers.push(op);
    }
  }
  return sources;
}

/** A NaN that marks a missing value may be shown and carried along, until it spoils other values. */
function spoilsOthers({ path, carrier, outcome }: Symptom): boolean {
  const carriers = path.slice(0, path.indexOf(carrier) + 1);
  return outcome.fatal || carriers.some((op) => op.backward || mixesElements(op));
}

/** Such an infinity may be a mask or a distance. Then only a total that takes it in is wrong. */
function spoilsTotal(spread: Spread, symptom: Symptom): boolean {
  const isTotal = (op: Op) =>
    /mm$|^(mean|std|var)|conv|norm/.test(baseName(op)) || isPartOfLoss(op);
  const isTakenIn = [...spread.reach].some(([op, from]) => {
    const isStillInfinite = from !== null && !spread.carried.get(from)?.nan;
    return isStillInfinite && isTotal(op) && op.index <= symptom.carrier.index;
  });
  return isTakenIn && poisons(symptom);
}

function isHarm(spread: Spread, symptom: Symptom): boolean {
  if (!spread.carried.get(spread.origin)?.nan) return spoilsTotal(spread, symptom);
  // A script that skips NaN elsewhere tests for it on purpose.
  const isKnown = [...spread.ends.keys()].some((end) => baseName(end).startsWith("nan"));
  return spoilsOthers(symptom) && !(isKnown && symptom.how !== "held" && !symptom.outcome.fatal);
}

function leakOf(analysis: Analysis, spread: Spread, { path }: Symptom): Op | undefined {
  const ends = [...spread.ends.keys()];
  const masks = ends.filter((end) => testsFiniteness(end) && servesAsMask(analysis, end));
  const masked = analysis.flow.downstream(masks);
  const byProduct = path.find((op) => baseName(op) === "mul" && masked.has(op));
  if (!spread.carried.get(spread.origin)?.nan) return undefined;
  return byProduct ?? (masks.length > 0 ? path.find((op) => op.backward) : undefined);
}

export function harmfulEntries(analysis: Analysis): Entry[] {
  const sources = sourcesIn(analysis);
  return bySteps(sources.keys()).flatMap((step) => {
    for (const op of step.slice(0, TRIES_PER_STEP)) {
      const source = sources.get(op) as Source & { value: Value };
      const spread = spreadOf(analysis, source);
      const symptom = symptomOf(analysis, spread, (each) => isHarm(spread, each));
      if (!symptom) continue;
      return { op, value: source.value, spread, symptom, leak: leakOf(analysis, spread, symptom) };
    }
    return [];
  });
}
