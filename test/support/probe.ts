import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { onTestFinished } from "vitest";
import { DEFAULT_BUDGET_BYTES, type RunRequest } from "../../engine/protocol";
import { recordPython } from "../../engine/python/front-end";
import type { RunContext } from "../../engine/run/front-end";
import { spawnScript } from "../../engine/run/script-process";
import type { Op, Value } from "../../engine/trace/trace";
import { TraceFolder } from "../../engine/trace/trace-folder";
import { valuesOf } from "../../kernels/elements";

export const testPython = process.env.TENSOR_SLEUTH_TEST_PYTHON ?? "python3";

export function temporaryFolder(): string {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "probe-test-")));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

interface ProbeOptions {
  /** Files beside the script, by name. */
  files?: Record<string, string>;
  arguments?: string[];
  budgetBytes?: number;
  untitled?: boolean;
  standIn?: boolean;
}

/** Records a script named script.py, with no replay and no rules. */
export async function probe(text: string, options: ProbeOptions = {}) {
  const home = temporaryFolder();
  for (const [name, contents] of Object.entries(options.files ?? {})) {
    fs.writeFileSync(path.join(home, name), contents);
  }
  const request: RunRequest = {
    trace: path.join(home, "trace"),
    script: options.untitled
      ? { text, language: "python", name: "Untitled-1", folder: null }
      : { text, language: "python", name: "script.py", folder: home },
    workingFolder: home,
    arguments: options.arguments ?? [],
    python: [{ path: testPython, explicit: true }],
    lanes: [],
    timeoutSeconds: null,
    budgetBytes: options.budgetBytes ?? DEFAULT_BUDGET_BYTES,
    standIn: options.standIn ?? true,
  };
  const folder = TraceFolder.create(request.trace, request.script, request.budgetBytes);
  onTestFinished(() => folder.close());
  const output = { stdout: "", stderr: "" };
  const spawn: RunContext["spawn"] = (command) =>
    spawnScript(command, home, (stream, part) => (output[stream] += part));
  const { exit } = await recordPython({ request, folder, spawn } as RunContext);
  const { trace } = folder;

  /** The ops of the line that ends in the comment `# mark`. */
  function opsAt(mark: string): Op[] {
    const line = text.split("\n").findIndex((each) => each.endsWith(`# ${mark}`)) + 1;
    if (line === 0) throw new Error(`No line is marked ${mark}.`);
    return trace.ops.filter(({ site }) => site.file === request.script.name && site.line === line);
  }

  return {
    ...output,
    home,
    folder,
    trace,
    exit,
    opsAt,
    lastAt: (mark: string) => opsAt(mark).at(-1)!,
    numbers: (value: Value | null) => Array.from(valuesOf(folder.read(value!)), Number),
  };
}
