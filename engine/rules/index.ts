import { setImmediate as nextTurn } from "node:timers/promises";
import type { EngineLanes } from "../lanes/engine-lanes";
import type { TraceFolder } from "../trace/trace-folder";
import { Analysis, type Rule, type Suspicion } from "./analysis";
import { findingOf, fold } from "./findings/folding";
import { isSilenced, type Silencing } from "./findings/silencing";
import { overflow } from "./overflow";
import { rngDeviceStreams } from "./rng-device-streams";
import { rngNotRestored } from "./rng-not-restored";
import { rngReused } from "./rng-reused";

const rules: Record<string, Rule> = {
  overflow,
  "rng-not-restored": rngNotRestored,
  "rng-reused": rngReused,
  "rng-device-streams": rngDeviceStreams,
};

/** Adds the findings to the trace. A rule that fails leaves a notice, and the others still run. */
export async function applyRules(
  folder: TraceFolder,
  engine: EngineLanes,
  silencing: Silencing,
): Promise<void> {
  const analysis = new Analysis(folder, engine);
  const suspicions: Suspicion[] = [];
  for (const [name, rule] of Object.entries(rules)) {
    try {
      suspicions.push(...(await rule(analysis)));
    } catch (error) {
      const message = `The rule ${name} failed, so it may have missed a fault: ${String(error)}`;
      folder.note({ t: "notice", message, remedy: "Please report this, with a repro bundle." });
    }
    await nextTurn();
  }
  const silenced = new Set(suspicions.filter((each) => isSilenced(each, silencing)));
  for (const finding of fold(suspicions.filter((each) => !silenced.has(each)))) {
    folder.note({ t: "finding", finding });
  }
  for (const each of silenced)
    folder.note({ t: "finding", finding: findingOf(each), silenced: true });
}
