import { REFERENCE } from "../lanes/engine-lane";
import type { EngineLanes } from "../lanes/engine-lanes";
import { checkOp } from "../replay/check-op";
import { keptLaneResult } from "../replay/lane-results";
import { BytesMissing } from "../trace/tensor-reader";
import type { TraceFolder } from "../trace/trace-folder";
import type { Analysis, Rule } from "./analysis";
import { overflow } from "./overflow";

const rules: readonly Rule[] = [overflow];

function unlessMissing<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    if (error instanceof BytesMissing) return null;
    throw error;
  }
}

function analyse(folder: TraceFolder, engine: EngineLanes): Analysis {
  return {
    trace: folder.trace,
    read: (value) => unlessMissing(() => folder.read(value)),
    async reference(op, result) {
      const slot = op.results.indexOf(result);
      const kept = unlessMissing(() => keptLaneResult(folder, op, REFERENCE, slot));
      if (kept) return kept;
      const { lanes } = await checkOp(folder, engine, [], op);
      return lanes.get(REFERENCE)?.results?.[slot] ?? null;
    },
  };
}

export async function applyRules(folder: TraceFolder, engine: EngineLanes): Promise<void> {
  const analysis = analyse(folder, engine);
  for (const rule of rules) {
    for (const finding of await rule(analysis)) folder.note({ t: "finding", finding });
  }
}
