import type { Op, Trace } from "../../trace/trace";
import { type Reach, writersOf } from "../evidence/dataflow";

/** Whether the script tested what came of an op against a tolerance of its own, and was content. */
export function isAccepted(trace: Trace, reach: Reach): boolean {
  const isReached = (op: Op) => reach.has(op);
  const verdicts = [
    ...trace.comparisons
      .filter(({ actual, expected }) => [actual, expected].flatMap(writersOf).some(isReached))
      .map(({ passed }) => passed),
    ...[...reach.keys()].flatMap(({ scalar }) => (typeof scalar === "boolean" ? scalar : [])),
  ];
  return verdicts.length > 0 && verdicts.every(Boolean);
}
