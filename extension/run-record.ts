/** What is stored beside a finished run's trace, to list it and to open it again. */
import * as v from "valibot";
import { type RecentRun, type RunSummary, severities, wasCutShort } from "../engine/protocol";

export const runRecord = v.object({
  file: v.string(),
  /** Each workspace lists only its own runs. */
  workspace: v.string(),
  time: v.number(),
  tone: v.picklist([...severities, "good", "stopped"]),
  verdict: v.string(),
  origin: v.variant("kind", [
    v.object({
      kind: v.literal("editor"),
      path: v.string(),
      documentText: v.string(),
      startedAt: v.number(),
    }),
    v.object({ kind: v.literal("bundle"), name: v.string() }),
    v.object({ kind: v.literal("untitled") }),
  ]),
});
export type RunRecord = v.InferOutput<typeof runRecord>;

/** A run's verdict in a few words. */
export function briefVerdict(summary: RunSummary): Pick<RecentRun, "tone" | "verdict"> {
  const { status, error, findings, differences } = summary;
  if (status === "cancelled") return { tone: "stopped", verdict: "cancelled" };
  if (status === "timeout") return { tone: "error", verdict: "timed out" };
  if (status === "crashed") return { tone: "error", verdict: "crashed" };
  const finding = findings.at(0);
  if (status === "raised" && (!finding || finding.severity === "note")) {
    return { tone: "error", verdict: error?.type ?? "raised an error" };
  }
  if (finding) {
    const more = findings.length > 1 ? ` and ${findings.length - 1} more` : "";
    return { tone: finding.severity, verdict: finding.rule + more };
  }
  if (differences.length > 0) return { tone: "note", verdict: "results differ" };
  if (wasCutShort(summary)) return { tone: "stopped", verdict: "not fully checked" };
  return { tone: "good", verdict: "no problems found" };
}
