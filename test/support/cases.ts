import fs from "node:fs";
import path from "node:path";
import { afterAll } from "vitest";
import { EngineClient } from "../../engine/client";
import type { RunRequest } from "../../engine/protocol";
import { runRequest, scratchFolder } from "./runs";

export const CASES = path.join(__dirname, "..", "cases");

/** The Python scripts of these folders of test/cases, as "folder/name.py". */
export function pythonCases(...folders: string[]): string[] {
  return folders.flatMap((folder) =>
    fs
      .readdirSync(path.join(CASES, folder))
      .filter((name) => name.endsWith(".py"))
      .map((name) => `${folder}/${name}`),
  );
}

/** Runs scripts on one warm engine, with the default lanes. Call it at the top of a test file. */
export function caseRunner() {
  const scratch = scratchFolder();
  const client = new EngineClient({});
  afterAll(() => client.dispose());
  return async (file: string, more: Partial<RunRequest> = {}) => {
    const request = runRequest(path.resolve(CASES, file), scratch.fresh(), {
      lanes: null,
      ...more,
    });
    await client.request("run", request);
    return client.request("report", { trace: request.trace });
  };
}
