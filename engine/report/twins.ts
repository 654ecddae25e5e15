/** How compiled calls compare with their eager twins, in words. */
import { roundedText } from "../inspect/number-text";
import type { ReportOp, TwinComparison } from "../protocol";

export function twinSentence({ outcome, differing, total, largest, note }: TwinComparison): string {
  if (outcome === "identical") return "Identical to its eager twin.";
  if (outcome === "not compared") return `Not compared with an eager twin: ${note}.`;
  const share = `${roundedText(differing ?? 0)} of ${roundedText(total ?? 0)} elements`;
  const amount = differing ? ` in ${share}, by up to ${roundedText(Number(largest))}` : "";
  return `Differs from its eager twin${amount}${note ? `: ${note}` : ""}.`;
}

/** The calls of one graph at one line that ended alike, and the one of them that differs most. */
export function foldedTwins(ops: readonly ReportOp[]) {
  const groups = new Map<string, { op: ReportOp; twin: TwinComparison; count: number }>();
  for (const op of ops) {
    const { twin } = op;
    if (!twin) continue;
    const key = JSON.stringify([op.file, op.line, op.name, twin.outcome, twin.note]);
    const known = groups.get(key);
    const isWorst = !known || Number(twin.largest) > Number(known.twin.largest);
    groups.set(key, { ...(isWorst ? { op, twin } : known), count: (known?.count ?? 0) + 1 });
  }
  return [...groups.values()];
}
