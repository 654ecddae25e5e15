import path from "node:path";
import type { RunRequest } from "../protocol";

/** The interpreter that was asked for, or else those of the shell's active environments. */
export function pythonCandidates(asked: string | undefined): RunRequest["python"] {
  if (asked !== undefined) {
    const isBareName = path.basename(asked) === asked;
    return [{ path: isBareName ? asked : path.resolve(asked), explicit: true }];
  }
  const isWindows = process.platform === "win32";
  const { VIRTUAL_ENV, CONDA_PREFIX } = process.env;
  const interpreters = [
    VIRTUAL_ENV && path.join(VIRTUAL_ENV, isWindows ? "Scripts/python.exe" : "bin/python"),
    CONDA_PREFIX && path.join(CONDA_PREFIX, isWindows ? "python.exe" : "bin/python"),
  ];
  return interpreters.flatMap((file) => (file ? [{ path: file, explicit: false }] : []));
}
