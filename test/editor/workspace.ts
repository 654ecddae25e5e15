import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const founding = path.join(__dirname, "..", "cases", "founding");

/** A throw-away folder that holds the founding scripts. */
export function createWorkspace(): string {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "sleuth workspace ")));
  for (const name of ["addmm-half.ts", "addmm-half.py", "fork-rng.ts"]) {
    fs.copyFileSync(path.join(founding, name), path.join(folder, name));
  }
  return folder;
}

export const settings = {
  // Animations keep a software renderer busy.
  "workbench.reduceMotion": "on",
  "tensorSleuth.pythonPath": process.env.TENSOR_SLEUTH_TEST_PYTHON,
};
