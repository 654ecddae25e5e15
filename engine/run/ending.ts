/** How a script ended, in words, with the place where it was. */
import type { ScriptError, Status } from "../protocol";
import type { Trace } from "../trace/trace";
import type { Exit } from "./front-end";

export interface Ending {
  status: Status;
  error: ScriptError | null;
}

/** `what` happened; the sentence goes on with the op that was running, or else the last one. */
export function interrupted(trace: Trace, status: Status, type: string, what: string): Ending {
  const running = trace.runningOp();
  const op = running ?? trace.ops.at(-1);
  const when = op ? `${running ? "during" : "after"} ${op.name}` : "before its first tensor op";
  const place = { file: op?.site.file ?? null, line: op?.site.line ?? null };
  return { status, error: { type, message: `${what} ${when}.`, ...place } };
}

/** Windows has no signals: a crash exits with an NTSTATUS code. */
function isWindowsCrash(code: number | null): boolean {
  return code !== null && code >= 0xc0000000;
}

export function endingOf(trace: Trace, { code, signal }: Exit): Ending {
  if (trace.exception) {
    const { type, message, file, line } = trace.exception;
    return { status: "raised", error: { type, message, file, line } };
  }
  if (signal) {
    return interrupted(trace, "crashed", signal, `The script's process was ended by ${signal}`);
  }
  if (isWindowsCrash(code)) {
    const status = `0x${code?.toString(16)}`;
    return interrupted(trace, "crashed", "Crash", `The script's process crashed with ${status}`);
  }
  if (code === 0) return { status: "ok", error: null };
  const message = `The script exited with code ${code}.`;
  return { status: "raised", error: { type: "Exit", message, file: null, line: null } };
}
