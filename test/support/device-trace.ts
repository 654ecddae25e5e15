import { chooseLanes } from "../../engine/lanes/choose";
import { EngineLanes } from "../../engine/lanes/engine-lanes";
import { DEFAULT_BUDGET_BYTES } from "../../engine/protocol";
import { replay } from "../../engine/replay/replay";
import { Analysis } from "../../engine/rules/analysis";
import { TraceFolder } from "../../engine/trace/trace-folder";
import { dtypes } from "../../kernels/dtype";
import { encode } from "../../kernels/elements";
import { denseLayout } from "../../kernels/layout";
import type { Written } from "./written-trace";

export const engine = new EngineLanes({ noGpu: { message: "No GPU is needed.", remedy: null } });

/** Writes by hand what a Python script would leave on a machine with a real accelerator. */
export class DeviceTrace {
  readonly folder: TraceFolder;
  private readonly contents: Written[] = [];
  private line = 0;

  constructor(location: string, settings: Record<string, string> = {}) {
    const script = { text: "", language: "python" as const, name: "a.py", folder: null };
    this.folder = TraceFolder.create(location, script, DEFAULT_BUDGET_BYTES);
    for (const [name, value] of Object.entries(settings)) {
      this.folder.record({ t: "setting", name, value, site: null });
    }
    this.at(1);
  }

  /** What follows happens on this line. */
  at(line: number): this {
    this.line = line;
    this.folder.record({ t: "site", id: line, file: "a.py", line });
    return this;
  }

  tensor(device: string, written: Written, op: number | null = null) {
    const { dtype, shape, values } = written;
    const id = this.contents.push(written) - 1;
    const region = { dtype, itemSize: dtypes[dtype].bytes, ...denseLayout([values.length]) };
    const bytes = this.folder.blobs.write("op", encode(dtype, values));
    this.folder.record({ t: "version", id, storage: id, parent: null, op, region, bytes });
    this.folder.record({ t: "value", id, dtype, ...denseLayout(shape), device, version: id });
    return { tensor: id };
  }

  op(device: string, name: string, args, result: Written, kwargs = {}) {
    const index = this.folder.trace.ops.length;
    this.folder.record({ t: "op", index, name: `aten.${name}`, site: this.line, args, kwargs });
    const output = this.tensor(device, result, index);
    this.folder.record({ t: "done", op: index, outputs: [output.tensor] });
    return output;
  }

  to(device: string, moved: { tensor: number }) {
    return this.op(device, "_to_copy.default", [moved], this.contents[moved.tensor], { device });
  }

  print({ tensor }: { tensor: number }): void {
    this.folder.record({ t: "observed", site: this.line, value: tensor, how: "printed" });
  }

  /** A failure ends the script. */
  assertClose(actual: { tensor: number }, expected: { tensor: number }, passed: boolean): void {
    const sides = { actual: actual.tensor, expected: expected.tensor };
    this.folder.record({ t: "comparison", site: this.line, ...sides, passed });
    if (passed) return;
    const place = { file: "a.py", line: this.line };
    this.folder.record({ t: "exception", type: "AssertionError", message: "not close", ...place });
  }

  /** Checks every op. The engine's CPU lane plays the lane `otherLane`. */
  async analysed(otherLane = "torch:cpu"): Promise<Analysis> {
    const [reference, cpu] = await chooseLanes(this.folder, engine, ["reference", "cpu"]);
    const other = { info: { ...cpu.info, id: otherLane }, run: (call) => cpu.run(call) };
    await replay(this.folder, engine, [reference, other], new AbortController().signal);
    return new Analysis(this.folder, engine);
  }
}
