/** The script's process died, its device was lost, or its memory ran out. */
import type { ScriptError } from "../protocol";
import type { Op, Trace } from "../trace/trace";
import type { Analysis, Rule, Suspicion } from "./analysis";
import { badInputOf, type CrashCause, hugeAllocation } from "./errors/crash-causes";
import { callOf, failureIn } from "./errors/failure";
import { capitalised, operandsText } from "./errors/phrases";
import { lineText } from "./evidence/places";
import { blame, linkAt, opText, typeText } from "./evidence/wording";

/** By the type of the ending's error. Other signals come from outside, and say nothing of the script. */
const DEATHS: Record<string, string> = {
  SIGSEGV: "The process dies of a segmentation fault",
  SIGBUS: "The process dies of a bus error",
  SIGABRT: "The process aborts",
  SIGFPE: "The process dies of an arithmetic fault",
  SIGILL: "The process dies of an illegal instruction",
  SIGKILL: "The process is killed, as the system does when memory runs out,",
  Crash: "The process crashes",
};
const NATIVE_FIX =
  "Check the sizes, indices and pointers that this line hands to native code. If they are valid, report it with a repro bundle.";
const MEMORY_FIX = "Use smaller tensors or batches, and let go of those that are no longer needed.";

interface Crash {
  /** A sentence that goes on with where it happened. */
  readonly what: string;
  readonly place: Pick<ScriptError, "file" | "line">;
  readonly op: Op | null;
  readonly isMemory: boolean;
  readonly isFatal: boolean;
}

function crashIn(trace: Trace): Crash | null {
  const { ending, deviceFault } = trace;
  const error = ending?.error;
  if (deviceFault) {
    const op = deviceFault.op === null ? null : trace.op(deviceFault.op);
    const place = op?.site ?? error ?? { file: null, line: null };
    const what = `The device faults (${deviceFault.message})`;
    return { what, place, op, isMemory: false, isFatal: ending?.status === "raised" };
  }
  const failure = failureIn(trace, "allocation");
  if (failure) {
    return {
      what: "Memory runs out",
      place: failure.site,
      op: failure.op,
      isMemory: true,
      isFatal: true,
    };
  }
  if (ending?.status !== "crashed" || !error || !Object.hasOwn(DEATHS, error.type)) return null;
  const op = error.op === undefined ? null : trace.op(error.op);
  return {
    what: DEATHS[error.type],
    place: error,
    op,
    isMemory: error.type === "SIGKILL",
    isFatal: true,
  };
}

function causeOf(analysis: Analysis, { op, isMemory }: Crash): CrashCause | null {
  if (!op) return null;
  return isMemory ? hugeAllocation(op) : badInputOf(analysis, op);
}

/** The ops of later turns of a loop whose results were still held. */
function hoardersIn({ trace, ops }: Analysis): Op[] {
  const isHeld = (storage: number | undefined) =>
    storage !== undefined && trace.storages.byId.get(storage)?.isFreed === false;
  return ops.filter(
    (op) =>
      op.repeat > 0 &&
      op.writes.length === 0 &&
      op.results.some(({ version }) => version?.op === op && isHeld(version.storage)),
  );
}

function findingOf(analysis: Analysis, event: Crash): Suspicion {
  const { trace } = analysis;
  const { what, place, op, isMemory, isFatal } = event;
  const cause = causeOf(analysis, event);
  const during = op
    ? `in ${opText(trace, op)} on ${lineText(op.site, (cause?.op ?? op).site)}`
    : "outside any recorded op";
  const operands = op && !cause ? operandsText(trace, callOf(trace, op), typeText) : "";
  const detail = cause ? ` ${capitalised(cause.reason)}.` : operands && ` There, ${operands}.`;
  const site = { op: op?.index ?? null, file: place.file, line: place.line };
  const { exception } = trace;
  const surfaces = trace.deviceFault && exception && exception.line !== place.line;
  return {
    rule: "crash",
    severity: isFatal ? "error" : "warning",
    ...(cause ? blame(cause.op) : site),
    message: `${isMemory ? "Out of memory" : "Crash"}. ${what} ${during}.${detail}`,
    fix: cause?.fix ?? (isMemory ? MEMORY_FIX : NATIVE_FIX),
    element: cause?.element,
    chain: [
      ...(cause?.earlier ?? []),
      ...(cause && cause.op !== op ? [linkAt(cause.op.site, cause.reason, cause.op)] : []),
      { ...site, message: `${what.replace(/^./, (first) => first.toLowerCase())} ${during}` },
      ...(surfaces
        ? [{ op: null, file: exception.file, line: exception.line, message: "the error surfaces" }]
        : []),
    ],
    spoils: op ? [op] : [],
    follows: isMemory && !cause ? hoardersIn(analysis) : [],
  };
}

export const crash: Rule = async (analysis) => {
  const event = crashIn(analysis.trace);
  return event ? [findingOf(analysis, event)] : [];
};
