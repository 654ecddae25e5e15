import fs from "node:fs";
import path from "node:path";
import { EngineLanes } from "../../engine/lanes/engine-lanes";
import { runScript } from "../../engine/run/run";
import { TraceFolder } from "../../engine/trace/trace-folder";

export const SAMPLES_SCRIPT = path.resolve("test/conformance/samples.py");

/** Large enough that nothing is dropped. */
const BUDGET_BYTES = 2 ** 34;

/** Records a Python script through the probe, or reopens the recording that is already there. */
export async function recordOnce(location: string, file: string, args: string[]) {
  const doneMark = path.join(location, "complete");
  if (fs.existsSync(doneMark)) return TraceFolder.open(location);
  fs.rmSync(location, { recursive: true, force: true });

  const text = fs.readFileSync(file, "utf8");
  const script = {
    text,
    language: "python" as const,
    name: path.basename(file),
    folder: path.dirname(file),
  };
  const python = process.env.TENSOR_SLEUTH_TEST_PYTHON;
  const folder = TraceFolder.create(location, script, BUDGET_BYTES);
  await runScript({
    request: {
      trace: location,
      script,
      workingFolder: path.dirname(file),
      arguments: args,
      python: python ? [{ path: python, explicit: true }] : [],
      lanes: [],
      timeoutSeconds: null,
      budgetBytes: BUDGET_BYTES,
    },
    folder,
    lanes: new EngineLanes({ noGpu: null }),
    signal: new AbortController().signal,
    onOutput() {},
    onScriptProcess() {},
  });
  const { ending, notices, output } = folder.trace;
  const stopped = notices.find(({ message }) => message.startsWith("Recording stopped"));
  if (ending?.status !== "ok" || stopped) {
    const problem = stopped?.message ?? ending?.error?.message;
    throw new Error(`Recording failed: ${problem}\n${output.stderr.slice(-2000)}`);
  }
  fs.writeFileSync(doneMark, "");
  return folder;
}
