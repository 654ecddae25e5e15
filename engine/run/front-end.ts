import type { EngineLanes } from "../lanes/engine-lanes";
import type { RunRequest } from "../protocol";
import type { ReplayServer } from "../python/replay-server";
import type { TraceFolder } from "../trace/trace-folder";
import type { ScriptCommand, ScriptProcess } from "./script-process";

export interface RunContext {
  request: RunRequest;
  folder: TraceFolder;
  lanes: EngineLanes;
  /** Starts the script's process. The run records its output, and ends it on cancel or timeout. */
  spawn(command: ScriptCommand): ScriptProcess;
}

/** What a front end leaves once the script is over and all its events are in the trace. */
export interface Recording {
  exit: Exit;
  /** The script's process, where it stays to replay ops. `exit` is then how it means to exit. */
  server?: ReplayServer;
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/** Runs the script and records it. Throws if it cannot be started, saying what to do. */
export type FrontEnd = (context: RunContext) => Promise<Recording>;
