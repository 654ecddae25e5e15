import { execFile } from "node:child_process";
import { assetPath } from "../assets";

/** A driver's first start can take seconds; past this, it hangs. */
const TIME_LIMIT_SECONDS = 30;

const readbackOutcomes = ["works", "no adapter", "no dawn", "failed"] as const;

export interface Readback {
  outcome: (typeof readbackOutcomes)[number];
  detail: string;
}

/** Drivers print too, so the test marks its own line. */
export const READBACK_MARK = "readback: ";

function printedOutcome(stdout: string): Readback | null {
  for (const outcome of readbackOutcomes) {
    const prefix = `${READBACK_MARK}${outcome}: `;
    const line = stdout.split("\n").find((candidate) => candidate.startsWith(prefix));
    if (line) return { outcome, detail: line.slice(prefix.length).trim() };
  }
  return null;
}

/** Reads a buffer back from the GPU in a throw-away child, because failing at it aborts a process. */
export function testReadback(
  executable: string,
  variables: Record<string, string>,
  signal: AbortSignal,
): Promise<Readback> {
  const options = {
    // An Electron named as Node would otherwise open a window.
    env: { ...process.env, ...variables, ELECTRON_RUN_AS_NODE: "1" },
    timeout: TIME_LIMIT_SECONDS * 1000,
    killSignal: "SIGKILL" as const,
    windowsHide: true,
    signal,
  };
  return new Promise<Readback>((resolve) => {
    execFile(executable, [assetPath("readback-test.cjs")], options, (error, stdout) => {
      const failed = (detail: string) => resolve({ outcome: "failed", detail });
      const printed = printedOutcome(stdout);
      if (printed) resolve(printed);
      else if (!error) failed("it is not Node.js");
      else if (error.code === "ENOENT") failed("there is no such file");
      else if (error.killed) failed(`its GPU test did not end within ${TIME_LIMIT_SECONDS} s`);
      else failed(`its GPU test ended with ${error.signal ?? `code ${error.code}`}`);
    });
  }).catch((error: Error) => ({ outcome: "failed", detail: error.message }));
}
