/** NaN that no arithmetic made: it came in with the data, or the script wrote it. */
import { nonFiniteInRegion } from "../../trace/non-finite";
import type { Op, Value, Version } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { isView, valuesReadBy, writtenBy } from "../evidence/dataflow";
import { bySteps } from "../evidence/loops";
import {
  baseName,
  mixesElements,
  nonFiniteArgumentsOf,
  nonFiniteIn,
  nonFiniteWrittenBy,
} from "./contents";
import { type Source, type Spread, spreadOf } from "./spread";
import { servesAsMask, type Symptom, symptomOf, testsFiniteness } from "./symptoms";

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
  const made = { nan: true, infinity: false };
  const sources = new Map<Op, Source & { value: Value }>();
  const readersOf = new Map<Version, Op[]>();
  for (const op of analysis.ops) {
    if (nonFiniteArgumentsOf(op).nan && nonFiniteWrittenBy(op).nan) {
      sources.set(op, { op, made, value: writtenBy(op)[0] });
    }
    for (const value of valuesReadBy(op)) {
      const { version } = value;
      if (!version || version.op || version.resaved || !nonFiniteInRegion(version).nan) continue;
      if (!nonFiniteIn(analysis, value).nan) continue;
      const readers = readersOf.get(version) ?? [];
      if (!readersOf.has(version)) sources.set(op, { op, made, value, readers });
      readersOf.set(version, readers);
      if (isView(op)) continue;
      // Where the first op to see the data computes on it, that op stands for the entry.
      const isFirst = sources.get(op)?.readers === readers;
      if (isFirst && nonFiniteWrittenBy(op).nan) sources.set(op, { op, made, value });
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

function leakOf(analysis: Analysis, spread: Spread, { path }: Symptom): Op | undefined {
  const ends = [...spread.ends.keys()];
  const masks = ends.filter((end) => testsFiniteness(end) && servesAsMask(analysis, end));
  const masked = analysis.flow.downstream(masks);
  const byProduct = path.find((op) => baseName(op) === "mul" && masked.has(op));
  return byProduct ?? (masks.length > 0 ? path.find((op) => op.backward) : undefined);
}

export function harmfulEntries(analysis: Analysis): Entry[] {
  const sources = sourcesIn(analysis);
  return bySteps(sources.keys()).flatMap((step) => {
    for (const op of step.slice(0, TRIES_PER_STEP)) {
      const source = sources.get(op) as Source & { value: Value };
      const spread = spreadOf(analysis, source);
      const symptom = symptomOf(analysis, spread, spoilsOthers);
      if (!symptom) continue;
      return { op, value: source.value, spread, symptom, leak: leakOf(analysis, spread, symptom) };
    }
    return [];
  });
}
