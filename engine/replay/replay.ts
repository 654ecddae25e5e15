import { setImmediate as nextTurn } from "node:timers/promises";
import { REFERENCE } from "../lanes/engine-lane";
import type { EngineLanes } from "../lanes/engine-lanes";
import type { Lane } from "../lanes/lane";
import type { TraceFolder } from "../trace/trace-folder";
import { checkOp, skippedOutcome } from "./check-op";
import { Inheritance } from "./inherited";
import { CheckWriter } from "./lane-results";
import { Sampler } from "./sampling";
import { unchecked } from "./unchecked";

/** The engine answers the panel between ops, at least this often. */
const TURN_MILLISECONDS = 20;

/** Checks the trace's ops in order, until they are done or `signal` is aborted. */
export async function replay(
  folder: TraceFolder,
  engine: EngineLanes,
  lanes: readonly Lane[],
  signal: AbortSignal,
): Promise<void> {
  if (lanes.length === 0) return;
  const ids = lanes.map((lane) => lane.info.id);
  const others = lanes.filter((lane) => lane.info.id !== REFERENCE);
  const sampler = new Sampler();
  const inheritance = new Inheritance(folder, [engine.reference, ...others]);
  const writer = new CheckWriter(folder);
  let lastTurn = performance.now();
  for (const op of folder.trace.ops) {
    if (signal.aborted) return;
    const skipped = sampler.skips(op);
    const outcome = skipped
      ? skippedOutcome(others, unchecked(skipped))
      : await checkOp(folder, engine, others, op, (task) => sampler.affords(task));
    await inheritance.follow(op, outcome);
    writer.write(op, outcome, ids);
    if (performance.now() - lastTurn > TURN_MILLISECONDS) {
      await nextTurn();
      lastTurn = performance.now();
    }
  }
}
