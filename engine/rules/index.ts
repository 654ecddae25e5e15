import { setImmediate as nextTurn } from "node:timers/promises";
import type { EngineLanes } from "../lanes/engine-lanes";
import type { RuleName } from "../protocol";
import type { TraceFolder } from "../trace/trace-folder";
import { Analysis, type Rule, type Suspicion } from "./analysis";
import { findingOf, fold } from "./findings/folding";
import { isSilenced, type Silencing } from "./findings/silencing";
import { crash } from "./crash";
import { deviceDivergence } from "./device-divergence";
import { deviceMismatch } from "./device-mismatch";
import { dtypeMismatch } from "./dtype-mismatch";
import { intOverflow } from "./int-overflow";
import { invalidCast } from "./invalid-cast";
import { layoutDependent } from "./layout-dependent";
import { memoryGrowth } from "./memory-growth";
import { nanOrigin } from "./nan-origin";
import { nondeterminism } from "./nondeterminism";
import { overflow } from "./overflow";
import { pathDivergence } from "./path-divergence";
import { precisionLoss } from "./precision-loss";
import { remainderSign } from "./remainder-sign";
import { rngDeviceStreams } from "./rng-device-streams";
import { rngNotRestored } from "./rng-not-restored";
import { rngReused } from "./rng-reused";
import { shapeMismatch } from "./shape-mismatch";
import { silentBroadcast } from "./silent-broadcast";
import { silentPromotion } from "./silent-promotion";
import { underflow } from "./underflow";
import { uninitialized } from "./uninitialized";

const rules: Record<RuleName, Rule> = {
  crash,
  "device-divergence": deviceDivergence,
  "device-mismatch": deviceMismatch,
  "dtype-mismatch": dtypeMismatch,
  "int-overflow": intOverflow,
  "invalid-cast": invalidCast,
  "layout-dependent": layoutDependent,
  "memory-growth": memoryGrowth,
  "nan-origin": nanOrigin,
  nondeterminism,
  overflow,
  "path-divergence": pathDivergence,
  "precision-loss": precisionLoss,
  "remainder-sign": remainderSign,
  "rng-device-streams": rngDeviceStreams,
  "rng-not-restored": rngNotRestored,
  "rng-reused": rngReused,
  "shape-mismatch": shapeMismatch,
  "silent-broadcast": silentBroadcast,
  "silent-promotion": silentPromotion,
  underflow,
  uninitialized,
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
