import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { afterAll } from "vitest";
import { DEFAULT_BUDGET_BYTES, type RunRequest } from "../../engine/protocol";

/** A folder that goes when the test file ends. Call it at the top of the file. */
export function scratchFolder() {
  const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "sleuth-test-")));
  afterAll(() => fs.rmSync(root, { recursive: true, force: true }));
  let count = 0;
  const fresh = (suffix = "") => path.join(root, `${count++}${suffix}`);
  const folder = () => fs.mkdirSync(fresh(), { recursive: true }) as string;
  return {
    fresh,
    folder,
    /** Writes these lines to a file in a folder of its own. */
    script(name: string, ...lines: string[]): string {
      const file = path.join(folder(), name);
      fs.writeFileSync(file, `${lines.join("\n")}\n`);
      return file;
    },
  };
}

export function runRequest(
  file: string,
  trace: string,
  more: Partial<RunRequest> = {},
): RunRequest {
  const python = process.env.TENSOR_SLEUTH_TEST_PYTHON;
  return {
    trace,
    script: {
      text: fs.readFileSync(file, "utf8"),
      language: file.endsWith(".py") ? "python" : "typescript",
      name: path.basename(file),
      folder: path.dirname(file),
    },
    workingFolder: path.dirname(file),
    arguments: [],
    python: python ? [{ path: python, explicit: true }] : [],
    lanes: ["reference", "cpu"],
    timeoutSeconds: null,
    budgetBytes: DEFAULT_BUDGET_BYTES,
    ...more,
  };
}

/** A zombie counts as gone: a container may have no parent that collects it. */
export function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    if (process.platform === "win32") return true;
    if (process.platform === "linux")
      return !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
    return !execFileSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).startsWith(
      "Z",
    );
  } catch {
    return false;
  }
}
