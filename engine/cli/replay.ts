import path from "node:path";
import type { Command } from "commander";
import { pythonCandidates } from "./interpreters";
import { exitCodes, printJson, type PrintOptions } from "./printing";
import { withSession } from "./session";

/** Naming an interpreter asks for PyTorch. */
const LANES_WITH_PYTHON = ["reference", "cpu", "webgpu", "torch:cpu"];

interface ReplayOptions extends PrintOptions {
  lanes?: string[];
  python?: string;
}

async function replay(bundle: string, options: ReplayOptions): Promise<void> {
  const lanes = options.lanes ?? (options.python === undefined ? null : LANES_WITH_PYTHON);
  const python = pythonCandidates(options.python);
  const withoutGpu = lanes !== null && !lanes.includes("webgpu");
  await withSession({ withoutGpu }, async ({ client, trace }) => {
    await client.request("openBundle", { trace, path: path.resolve(bundle) });
    const { report, text } = await client.request("replay", { trace, lanes, python });
    const found = report.findings.some(({ severity }) => severity !== "note");
    process.exitCode = found || report.status !== "ok" ? exitCodes.found : exitCodes.clean;
    if (options.json) printJson(report);
    else process.stdout.write(text);
  });
}

export function addReplayCommand(program: Command, parseLanes: (text: string) => string[]): void {
  program
    .command("replay")
    .description("run a bundle's recorded ops on this machine; runs none of its code")
    .argument("<bundle>", "a .repro.zip file")
    .option("--json", "print one JSON document and nothing else")
    .option("--lanes <a,b|none>", "the lanes to run on (default: reference,cpu,webgpu)", parseLanes)
    .option("--python <path>", "the Python interpreter; without --lanes, it adds torch:cpu")
    .action(replay);
}
