import { counted, type Coverage, type RunSummary } from "../../engine/protocol";
import { numberText } from "../wording";

const RULES_SENTENCE = "Looked for NaN, overflow, lost precision, device and random-state faults.";

/** Such as "random: 2, op not supported: 1". */
export function reasonsText({ reasons }: Coverage): string {
  return Object.entries(reasons)
    .map(([reason, count]) => `${reason}: ${numberText(count)}`)
    .join(", ");
}

/** What "No problems found" rests on, in sentences. */
export function checkedWork({ opCount, coverage, rulesApplied }: RunSummary): string[] {
  if (opCount === 0) return [];
  const lanesByCount = new Map<number, string[]>();
  for (const { lane, identical, rounding, diverged } of coverage) {
    const count = identical + rounding + diverged;
    if (count > 0) lanesByCount.set(count, [...(lanesByCount.get(count) ?? []), lane]);
  }
  const sentences = [...lanesByCount].map(
    ([count, lanes]) =>
      `Checked on ${lanes.join(", ")}: ${numberText(count)} of ${counted(opCount, "op")}.`,
  );
  return rulesApplied ? [RULES_SENTENCE, ...sentences] : sentences;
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
  if (droppedTensors > 0) {
    sentences.push(`The values of ${counted(droppedTensors, "tensor")} were not kept.`);
  }
  return sentences;
}
