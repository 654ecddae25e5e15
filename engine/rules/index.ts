import { REFERENCE } from "../lanes/engine-lane";
import type { EngineLanes } from "../lanes/engine-lanes";
import type { Finding, Severity } from "../protocol";
import { checkOp } from "../replay/check-op";
import { keptLaneResult } from "../replay/lane-results";
import { BytesMissing } from "../trace/tensor-reader";
import type { TraceFolder } from "../trace/trace-folder";
import type { Analysis, Rule } from "./analysis";
import { overflow } from "./overflow";
import { rngDeviceStreams } from "./rng-device-streams";
import { rngNotRestored } from "./rng-not-restored";
import { rngReused } from "./rng-reused";

const rules: readonly Rule[] = [overflow, rngNotRestored, rngReused, rngDeviceStreams];

const RANKS: Record<Severity, number> = { error: 0, warning: 1, note: 2 };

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
  const findings: Finding[] = [];
  for (const rule of rules) findings.push(...(await rule(analysis)));
  findings.sort((a, b) => RANKS[a.severity] - RANKS[b.severity]);
  for (const finding of findings) folder.note({ t: "finding", finding });
}
