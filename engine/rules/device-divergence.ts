/** The first op at which the user's devices give different results. */
import type { Op } from "../trace/trace";
import type { Analysis, Rule, Suspicion } from "./analysis";
import { comparedFinding } from "./devices/compared";
import { missingKernel } from "./devices/missing-kernel";
import { checksElsewhere, isOff, usesTwoDevices } from "./devices/placement";
import { defaultTf32Note, uncomparedFinding } from "./devices/uncompared";
import { mismatchesIn } from "./evidence/comparisons";
import { writersOf } from "./evidence/dataflow";
import { bySteps } from "./evidence/loops";
import { lineKey } from "./evidence/places";
import { type FailedTest, failedTestsIn } from "./paths/failed-tests";

const MOST_COMPARISONS = 16;
const MOST_STEPS = 16;

/** Failed tests come first. A bare printed difference counts too, as a measure. */
function comparisonsIn(analysis: Analysis): FailedTest[] {
  const tests = failedTestsIn(analysis).flatMap((turns) => {
    const fatal = turns.filter((turn) => turn.fatal);
    return [...new Set([...fatal, turns[0], turns[turns.length - 1]])];
  });
  const differences = mismatchesIn(analysis.lineage)
    .filter(({ op }) => op && op.scalar === undefined && !tests.some((test) => test.op === op))
    .map((mismatch): FailedTest => ({ ...mismatch, how: "measured" }));
  return [...tests, ...differences];
}

export const deviceDivergence: Rule = async (analysis) => {
  const { trace, ops, flow } = analysis;
  const findings = new Map<string, Suspicion>();
  const explained = new Set<Op>();
  const add = (finding: Suspicion | null) => {
    if (!finding || finding.op === null) return;
    const known = findings.get(lineKey(finding));
    if (!known || known.severity === "note") findings.set(lineKey(finding), finding);
    if (finding.severity === "note") return;
    const origins = [trace.op(finding.op), ...(finding.spoils ?? [])];
    for (const op of flow.downstream(origins).keys()) explained.add(op);
  };

  const comparisons = usesTwoDevices(trace, ops) ? comparisonsIn(analysis) : [];
  for (const comparison of comparisons.slice(0, MOST_COMPARISONS)) {
    const isExplained = comparison.sides.flatMap(writersOf).some((op) => explained.has(op));
    if (!isExplained) add(await comparedFinding(analysis, comparison));
  }
  const off = ops.filter((op) => isOff(op) && checksElsewhere(trace, op).length > 0);
  for (const step of bySteps(off).slice(0, MOST_STEPS)) {
    if (!step.some((op) => explained.has(op))) add(await uncomparedFinding(analysis, step));
  }
  add(missingKernel(analysis));
  if (findings.size === 0) add(await defaultTf32Note(analysis, off));
  return [...findings.values()];
};
