/** One run from end to end: record, replay, apply the rules. */
import { chooseLanes, checkLaneIds } from "../lanes/choose";
import type { EngineLanes } from "../lanes/engine-lanes";
import type { Language, RunRequest } from "../protocol";
import { recordPython } from "../python/front-end";
import { replay } from "../replay/replay";
import { applyRules } from "../rules";
import { recordSnippet } from "../snippet/front-end";
import type { TraceFolder } from "../trace/trace-folder";
import { type Ending, endingOf, interrupted } from "./ending";
import type { FrontEnd } from "./front-end";
import { type ScriptCommand, type ScriptProcess, spawnScript } from "./script-process";

/** Characters of output that a trace keeps. */
const OUTPUT_LIMIT = 4 * 2 ** 20;

const frontEnds: Record<Language, FrontEnd> = { typescript: recordSnippet, python: recordPython };

const types = { crashed: "EngineCrash", cancelled: "Cancelled", timeout: "Timeout" };

type Interruption = keyof typeof types;

export interface Run {
  request: RunRequest;
  folder: TraceFolder;
  lanes: EngineLanes;
  signal: AbortSignal;
  onOutput(stream: "stdout" | "stderr", text: string): void;
  onScriptProcess(pid: number | null): void;
}

function keepOutput(run: Run, stream: "stdout" | "stderr", text: string): void {
  const { output } = run.folder.trace;
  const kept = text.slice(0, OUTPUT_LIMIT - output[stream].length);
  if (kept) {
    run.folder.note({ t: "output", stream, text: kept });
    run.onOutput(stream, kept);
  }
  if (kept.length < text.length && !output.truncated) run.folder.note({ t: "outputTruncated" });
}

async function record(run: Run): Promise<Ending> {
  const { request, folder, lanes, signal } = run;
  const { timeoutSeconds } = request;
  let script: ScriptProcess | undefined;
  let stopped: "cancelled" | "timeout" | undefined;
  let timer: NodeJS.Timeout | undefined;

  function stop(why: "cancelled" | "timeout"): void {
    stopped ??= why;
    script?.kill();
  }
  const cancel = () => stop("cancelled");

  function spawn(command: ScriptCommand): ScriptProcess {
    script = spawnScript(command, request.workingFolder, (...output) => keepOutput(run, ...output));
    run.onScriptProcess(script.pid ?? null);
    if (timeoutSeconds)
      timer = setTimeout(stop, Math.min(timeoutSeconds * 1000, 2 ** 31 - 1), "timeout");
    if (signal.aborted) cancel();
    return script;
  }

  signal.addEventListener("abort", cancel);
  try {
    const { exit } = await frontEnds[request.script.language]({ request, folder, lanes, spawn });
    if (!stopped) return endingOf(folder.trace, exit);
    const what =
      stopped === "cancelled"
        ? "The run was cancelled"
        : `The limit of ${timeoutSeconds} s ran out`;
    return interrupted(folder.trace, stopped, types[stopped], what);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", cancel);
    script?.kill();
    run.onScriptProcess(null);
  }
}

/** Throws only if the script could not be run. */
export async function runScript(run: Run): Promise<void> {
  const { request, folder, signal } = run;
  checkLaneIds(request.lanes);
  folder.note({ t: "ended", ...(await record(run)) });
  const lanes = await chooseLanes(folder, run.lanes, request.lanes);
  await replay(folder, run.lanes, lanes, signal);
  await applyRules(folder, run.lanes);
  folder.note({ t: "closed" });
}

/** Closes the record of a run whose engine died, or was ended because it was stuck in a kernel. */
export function recoverRun(folder: TraceFolder, cause: string, status: Interruption): void {
  const { trace } = folder;
  if (trace.closed) return;
  const what = cause.replace(/\.$/, "");
  if (!trace.ending)
    folder.note({ t: "ended", ...interrupted(trace, status, types[status], what) });
  if (status === "crashed") {
    const message = `${what}, so some ops are unchecked and no rule was applied.`;
    folder.note({ t: "notice", message, remedy: "Run the script again." });
  }
  folder.note({ t: "closed", cutShort: true });
}
