import { chooseLanes } from "../../engine/lanes/choose";
import { EngineLanes } from "../../engine/lanes/engine-lanes";
import { DEFAULT_BUDGET_BYTES } from "../../engine/protocol";
import { replay } from "../../engine/replay/replay";
import { TraceFolder } from "../../engine/trace/trace-folder";
import { type Dtype, dtypes } from "../../kernels/dtype";
import { encode } from "../../kernels/elements";
import { denseLayout } from "../../kernels/layout";

/** A tensor's storage and, optionally, the strides that it is seen through. */
export interface Written {
  dtype: Dtype;
  shape: number[];
  values: ArrayLike<number | bigint>;
  strides?: number[];
}

/** Writes a trace by hand, so that a test can record results that no sound kernel would give. */
export class WrittenTrace {
  readonly folder: TraceFolder;
  private count = 0;

  constructor(location: string, budgetBytes = DEFAULT_BUDGET_BYTES) {
    const script = { text: "", language: "python" as const, name: "a.py", folder: null };
    this.folder = TraceFolder.create(location, script, budgetBytes);
    this.folder.record({ t: "site", id: 0, file: "a.py", line: 1 });
  }

  tensor({ dtype, shape, values, strides }: Written, op: number | null = null) {
    const id = this.count++;
    const region = { dtype, itemSize: dtypes[dtype].bytes, ...denseLayout([values.length]) };
    const bytes = this.folder.blobs.write("op", encode(dtype, values));
    this.folder.record({ t: "version", id, storage: id, parent: null, op, region, bytes });
    const layout = { shape, strides: strides ?? denseLayout(shape).strides, offset: 0 };
    this.folder.record({ t: "value", id, dtype, ...layout, device: "cpu", version: id });
    return { tensor: id };
  }

  op(name: string, args, ...results: Written[]) {
    const index = this.folder.trace.ops.length;
    this.folder.record({ t: "op", index, name, site: 0, args });
    const outputs = results.map((result) => this.tensor(result, index));
    this.folder.record({ t: "done", op: index, outputs: outputs.map(({ tensor }) => tensor) });
    return outputs[0];
  }

  /** Each op's checks, by lane. */
  async check(laneIds = ["reference", "cpu"]) {
    const engine = new EngineLanes({ noGpu: null });
    const lanes = await chooseLanes(this.folder, engine, laneIds);
    await replay(this.folder, engine, lanes, new AbortController().signal);
    await engine.close();
    return this.folder.trace.ops.map((op) =>
      Object.fromEntries([...op.checks].map(([lane, { check }]) => [lane, check])),
    );
  }
}
