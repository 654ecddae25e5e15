/** Where lanes disagree with what the script got, in sentences. */
import type { Check, ReportOp } from "../protocol";

function nearerSentence(op: ReportOp, lane: string, check: Check): string {
  const device = op.outputs.at(0)?.device;
  const recorded = `the recorded result${device ? ` on ${device}` : ""}`;
  const differs = `differs between ${recorded} and ${lane}`;
  if (!check.nearer) return `${differs}, and neither is nearer the reference.`;
  const errors = [check.added?.absolute, op.checks.reference?.added?.absolute];
  const [least, most] = check.nearer === "lane" ? errors : errors.toReversed();
  const sizes = errors.includes(undefined) ? "" : ` (off by ${least}, against ${most})`;
  return `${differs}: ${check.nearer === "lane" ? lane : recorded} is nearer the reference${sizes}.`;
}

/** By lane. Each continues a sentence that begins with the op's name. */
export function differencesOf(op: ReportOp): [string, string][] {
  return Object.entries(op.checks).flatMap(([lane, check]): [string, string][] => {
    if (check.raises === "lane")
      return [[lane, `worked in the script, but raises on ${lane}. ${check.note}`]];
    if (check.raises === "recorded") return [[lane, `works on ${lane}. ${check.note}`]];
    const differs = check.verdict === "diverged" && lane !== "reference";
    return differs ? [[lane, nearerSentence(op, lane, check)]] : [];
  });
}
