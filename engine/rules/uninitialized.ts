/** Memory is read before anything wrote it, so the results depend on what the heap held. */
import { coordinatesOf, elementCount } from "../../kernels/layout";
import { valuesOf } from "../../kernels/elements";
import { elementText, roundedText } from "../inspect/number-text";
import type { Finding } from "../protocol";
import type { Op, Trace, Value } from "../trace/trace";
import type { Analysis, Rule, Suspicion } from "./analysis";
import { shortName } from "./evidence/dataflow";
import { repeatsOf, stepKey } from "./evidence/loops";
import { lineText } from "./evidence/places";
import { atText, blame, chainOf, opText, outcomeText, typeText } from "./evidence/wording";
import { type UnwrittenRead, unwrittenReads } from "./memory/unwritten-reads";

function fixFor(allocation: Op, isPartial: boolean): string {
  const name = shortName(allocation);
  if (name.startsWith("resize")) {
    return "`resize_` leaves the new elements unwritten. Zero them, or grow the tensor with `torch.cat` or `F.pad`.";
  }
  if (allocation.scope?.library && name === "empty_like") {
    return "After `to_empty` or `skip_init`, load or initialise every parameter and buffer, as `reset_parameters()` does.";
  }
  const zeros = name === "empty_like" ? "a zero tensor of that shape" : "`torch.zeros`";
  return isPartial
    ? `Write the remaining elements, read only the part that was written, or start from ${zeros}.`
    : `Start from ${zeros}, or write every element before it is read.`;
}

function elementOf(analysis: Analysis, value: Value, position: number): Finding["element"] {
  const tensor = analysis.read(value);
  const text = tensor ? elementText(valuesOf(tensor)[position], value.dtype) : "unwritten";
  return { at: coordinatesOf(value.shape, position), dtype: value.dtype, value: text };
}

function allocationText(trace: Trace, allocation: Op): string {
  const [result] = allocation.results;
  const name = trace.storages.nameOf(result);
  const what = name ? `\`${name}\`, ${typeText(result)},` : typeText(result);
  return `${opText(trace, allocation)} allocates ${what} without writing it`;
}

function suspicionOf(analysis: Analysis, reads: readonly UnwrittenRead[]): Suspicion {
  const { trace, flow, outcomes } = analysis;
  const { trail, outcome, seen } = reads.find((read) => read.outcome.fatal) ?? reads[0];
  const { path, firstUse } = trail;
  const [allocation] = path;
  const { value, count, first } = firstUse ?? seen;
  const total = elementCount(value.shape);
  const isPartial = count < total;
  const reader = firstUse
    ? `${opText(trace, firstUse.op)} on ${lineText(firstUse.op.site, allocation.site)}`
    : lineText(outcome.site, allocation.site);
  const share = isPartial
    ? `${roundedText(count)} of ${roundedText(total)} elements that nothing wrote, the first${atText(coordinatesOf(value.shape, first))}`
    : `${total > 1 ? `${roundedText(total)} elements` : "an element"} that nothing wrote`;
  const onward = outcomes.reachedFrom(path.slice(1).slice(-1))?.outcome;
  const isFatal = outcome.fatal || (onward?.fatal && Boolean(firstUse));
  // Printing a fresh tensor is how one looks at `empty`, and nothing is computed from it.
  const isLook =
    path.length === 1 && !isPartial && outcome.kind === "read" && isPrinted(trace, value);
  const origin = allocationText(trace, allocation);
  const arrival = { outcome, path };
  const users = reads.flatMap((read) => read.trail.firstUse?.op ?? read.trail.path.slice(1));
  return {
    rule: "uninitialized",
    severity: isFatal ? "error" : isLook ? "note" : "warning",
    ...blame(allocation),
    message: `Read before written. ${origin}, and ${reader} reads ${share}. They hold whatever the heap held, which can change from run to run. ${outcomeText(trace, arrival)}`,
    fix: fixFor(allocation, isPartial),
    chain: chainOf(trace, arrival, origin),
    element: elementOf(analysis, value, first),
    repeats: repeatsOf(
      trace,
      reads.map((read) => read.trail.path[0]),
    ),
    spoils: [...flow.downstream([...path, ...users]).keys()],
  };
}

function isPrinted({ observations }: Trace, value: Value): boolean {
  return observations.some((each) => each.value === value && each.how === "printed");
}

export const uninitialized: Rule = async (analysis) => {
  const byStep = new Map<string, UnwrittenRead[]>();
  for (const read of await unwrittenReads(analysis)) {
    const key = stepKey(read.trail.path[0]);
    const known = byStep.get(key);
    if (known) known.push(read);
    else byStep.set(key, [read]);
  }
  return Array.from(byStep.values(), (reads) => suspicionOf(analysis, reads));
};
