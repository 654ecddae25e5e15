import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import type { RunRequest } from "../engine/protocol";
import { workspaceFolderOf } from "./editor-script";
import { readSettings } from "./settings";

/** The Python extension's activation can wait on a prompt, which must not hold up a run. */
const PYTHON_EXTENSION_WAIT_MS = 5000;

/** Within an environment. On Windows, venv and conda put it in different places. */
const INTERPRETERS =
  process.platform === "win32" ? ["Scripts/python.exe", "python.exe"] : ["bin/python"];

interface PythonExtension {
  environments: {
    getActiveEnvironmentPath(resource: vscode.Uri): { path: string };
  };
}

/** The interpreters that may run a document, best first. */
export async function pythonCandidates(
  document: Pick<vscode.TextDocument, "uri">,
): Promise<RunRequest["python"]> {
  const workspace = workspaceFolderOf(document);
  const { pythonPath } = readSettings(document.uri);
  if (pythonPath) return [{ path: expand(pythonPath, workspace), explicit: true }];

  const places = [
    await selectedInPythonExtension(document.uri),
    ...(workspace ? [".venv", "venv"].map((name) => path.join(workspace, name)) : []),
    process.env.VIRTUAL_ENV,
    process.env.CONDA_PREFIX,
  ];
  const found = places.flatMap((place) => (place ? interpretersAt(place) : []));
  return [...new Set(found)].map((interpreter) => ({ path: interpreter, explicit: false }));
}

function expand(setting: string, workspace: string | undefined): string {
  const expanded = setting
    .replace(/^~(?=[\\/])/, () => os.homedir())
    .replace("${workspaceFolder}", (variable) => workspace ?? variable);
  const isCommandName = path.basename(expanded) === expanded;
  return workspace && !isCommandName ? path.resolve(workspace, expanded) : expanded;
}

/** `place` is an interpreter, or an environment's folder. */
function interpretersAt(place: string): string[] {
  const inside = INTERPRETERS.map((interpreter) => path.join(place, interpreter));
  return [place, ...inside].filter((file) => fs.existsSync(file) && fs.statSync(file).isFile());
}

async function selectedInPythonExtension(resource: vscode.Uri): Promise<string | undefined> {
  const extension = vscode.extensions.getExtension<PythonExtension>("ms-python.python");
  if (!extension) return undefined;
  try {
    const api = await Promise.race([extension.activate(), delay(PYTHON_EXTENSION_WAIT_MS, null)]);
    return api?.environments.getActiveEnvironmentPath(resource).path;
  } catch {
    // Its failure is its own to report, and the other candidates remain.
    return undefined;
  }
}
