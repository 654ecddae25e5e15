import type { Coverage, RunSummary } from "../../engine/protocol";
import { counted, numberText } from "../wording";

/** Such as "random: 2, op not supported: 1". */
export function reasonsText({ reasons }: Coverage): string {
  return Object.entries(reasons)
    .map(([reason, count]) => `${reason}: ${numberText(count)}`)
    .join(", ");
}

/** What "No problems found" does not cover, in sentences. */
export function uncheckedWork({ opCount, coverage, droppedTensors }: RunSummary): string[] {
  if (opCount === 0) return ["The script ran no tensor ops, so there was nothing to check."];
  if (coverage.length === 0) return ["No op was replayed, because the run had no lanes."];

  const lanesByGap = new Map<string, string[]>();
  for (const lane of coverage.filter(({ unchecked }) => unchecked > 0)) {
    const gap = `${numberText(lane.unchecked)} of ${counted(opCount, "op")} (${reasonsText(lane)})`;
    lanesByGap.set(gap, [...(lanesByGap.get(gap) ?? []), lane.lane]);
  }
  const sentences = [...lanesByGap].map(
    ([gap, lanes]) => `Not checked on ${lanes.join(", ")}: ${gap}.`,
  );
  if (sentences.length === 0) sentences.push("Every op was checked on every lane.");
  if (droppedTensors > 0) {
    sentences.push(`The values of ${counted(droppedTensors, "tensor")} did not fit the budget.`);
  }
  return sentences;
}
