import fs from "node:fs";
import { afterAll } from "vitest";
import { EngineLanes } from "../../engine/lanes/engine-lanes";
import type { RunRequest } from "../../engine/protocol";
import { type ScriptProcess, spawnScript } from "../../engine/run/script-process";
import { recordSnippet } from "../../engine/snippet/front-end";
import { TraceFolder } from "../../engine/trace/trace-folder";
import { runRequest, scratchFolder } from "./runs";

export const IMPORT = 'import * as torch from "tensor-sleuth";';

interface Options extends Partial<RunRequest> {
  /** Called with all of standard output so far. */
  onOutput?(stdout: string, script: ScriptProcess): void;
}

/** Records snippets with no replay. Call it at the top of a test file. */
export function snippetRecorder({ gpu = false } = {}) {
  const scratch = scratchFolder();
  const noGpu = gpu ? null : { message: "There is no adapter.", remedy: "Install one." };
  const lanes = new EngineLanes({ noGpu });
  const folders: TraceFolder[] = [];
  afterAll(async () => {
    for (const folder of folders) folder.close();
    await lanes.close();
  });

  async function recordFile(file: string, { onOutput, ...more }: Options = {}) {
    const request = runRequest(file, scratch.fresh(), more);
    const folder = TraceFolder.create(request.trace, request.script, request.budgetBytes);
    folders.push(folder);
    const output = { stdout: "", stderr: "" };
    const { exit } = await recordSnippet({
      request,
      folder,
      lanes,
      spawn(command) {
        const script = spawnScript(command, request.workingFolder, (stream, text) => {
          output[stream] += text;
          onOutput?.(output.stdout, script);
        });
        return script;
      },
    });
    const events = fs.readFileSync(folder.file("events"), "utf8").trim().split("\n");
    return {
      ...output,
      exit,
      folder,
      trace: folder.trace,
      lines: output.stdout.split("\n").slice(0, -1),
      events: events.map((line) => JSON.parse(line)),
    };
  }

  /** The import shares the first line, so that `lines[0]` is line 1. */
  function record([first, ...rest]: string[], options?: Options) {
    const show = "const show = (x) => console.log(JSON.stringify(x.toList()));";
    return recordFile(scratch.script("snippet.ts", `${IMPORT} ${show} ${first}`, ...rest), options);
  }

  return { scratch, record, recordFile };
}
