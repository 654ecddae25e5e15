import type { ChainLink } from "../protocol";
import { shortName } from "../rules/evidence/dataflow";
import type { Op, Trace } from "../trace/trace";

const MOST_LISTED = 5;

/** A difference on one of the engine's own lanes is no news about the script. */
function differenceIn(op: Op): string | undefined {
  if (op.twin?.comparison?.outcome === "different")
    return "the compiled call differs from its eager twin";
  const name = `\`${shortName(op)}\``;
  for (const [lane, { check }] of op.checks) {
    const beyond = "is further from the reference than rounding explains";
    if (check.off === "recorded" || check.off === "both") return `the script's ${name} ${beyond}`;
    if (!lane.startsWith("torch:")) continue;
    if (check.off === "lane") return `on ${lane}, ${name} ${beyond}`;
    if (check.raises === "lane") return `${name} raises on ${lane}`;
  }
  return undefined;
}

/** The first places where results differ, so that a run with no finding does not pass for clean. */
export function firstDifferences(trace: Trace): ChainLink[] {
  const found = new Map<string, ChainLink>();
  for (const op of trace.ops) {
    const message = op.twinOf ? undefined : differenceIn(op);
    if (!message) continue;
    const { file, line } = op.site;
    const key = `${file} ${line} ${message}`;
    if (!found.has(key)) found.set(key, { op: op.index, file, line, message });
    if (found.size === MOST_LISTED) break;
  }
  return [...found.values()];
}
