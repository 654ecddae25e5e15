import { spawnSync } from "node:child_process";
import path from "node:path";
import { expect } from "vitest";
import { probe, testPython } from "./probe";

/** Runs the script under the probe and under plain Python, from the same file. */
export async function besidePlainPython(text: string, args: string[] = [], files = {}) {
  const run = await probe(text, { files: { "script.py": text, ...files }, arguments: args });
  const plain = spawnSync(testPython, [path.join(run.home, "script.py"), ...args], {
    cwd: run.home,
    encoding: "utf8",
    env: { ...process.env, PYTHONIOENCODING: "utf-8" },
  });
  expect(run.stdout, run.stderr).toBe(plain.stdout);
  expect(run.exit.code).toBe(plain.status);
  expect(run.trace.notices.filter(({ remedy }) => remedy !== "Upgrade PyTorch.")).toEqual([]);
  return { ...run, plain };
}
