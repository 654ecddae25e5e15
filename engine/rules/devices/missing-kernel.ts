import type { Analysis, Suspicion } from "../analysis";
import { fatalOp } from "../evidence/outcomes";
import { blame, linkAt, opText, typeText } from "../evidence/wording";
import { checksElsewhere, deviceOf } from "./placement";

/** The op that ended the script has no kernel on its device, and a check ran it on another. */
export function missingKernel({ trace }: Analysis): Suspicion | null {
  const op = fatalOp(trace);
  if (!op || !/not (currently )?implemented/.test(op.raised?.message ?? "")) return null;
  const other = checksElsewhere(trace, op).find(({ check }) => check.raises === "recorded");
  if (!other) return null;
  const device = deviceOf(trace, op);
  const call = `${opText(trace, op)} of ${op.inputs.map(typeText).join(" and ")}`;
  return {
    rule: "device-divergence",
    severity: "error",
    ...blame(op),
    message: `No kernel on ${device}. ${call} raises there, and works on ${other.device}.`,
    fix: `Run this step on ${other.device}, or cast its inputs to a dtype that ${device} has it for.`,
    chain: [linkAt(op.site, `${opText(trace, op)} raises on ${device}`, op)],
  };
}
