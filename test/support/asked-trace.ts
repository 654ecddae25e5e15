import { afterAll } from "vitest";
import { Context } from "../../engine/inspect/context";
import { tensorAnswers } from "../../engine/inspect/tensor/answers";
import { EngineLanes } from "../../engine/lanes/engine-lanes";
import { type Dtype, dtypes } from "../../kernels/dtype";
import { encode } from "../../kernels/elements";
import { denseLayout, type Layout } from "../../kernels/layout";
import { scratchFolder } from "./runs";
import { WrittenTrace } from "./written-trace";

/** A trace of hand-written storages and views, for the tensor requests. Call it at a file's top. */
export function askedTrace() {
  const scratch = scratchFolder();
  const { folder } = new WrittenTrace(scratch.fresh());
  const context = new Context(new EngineLanes({ noGpu: null }), folder);
  afterAll(() => folder.close());
  let nextId = 0;

  /** Gives the new version. With null for `values`, the bytes were not kept. */
  function write(dtype: Dtype, values, layout = denseLayout([values.length]), parent = null) {
    const id = nextId++;
    const storage = parent === null ? id : folder.trace.version(parent).storage;
    const region = { dtype, itemSize: dtypes[dtype].bytes, ...layout };
    const bytes = values ? folder.blobs.write("op", encode(dtype, values)) : undefined;
    folder.record({ t: "version", id, storage, parent, op: null, region, bytes });
    return id;
  }

  function view(dtype: string, layout: Layout, version: number) {
    const id = nextId++;
    folder.record({ t: "value", id, dtype, ...layout, device: "cpu", version });
    return id;
  }

  function dense(dtype: Dtype, shape: number[], values) {
    return view(dtype, denseLayout(shape), write(dtype, values));
  }

  function ask(method: keyof typeof tensorAnswers, value: number, params = {}) {
    return tensorAnswers[method](context, { tensor: { kind: "value", value }, ...params });
  }

  return { folder, scratch, write, view, dense, ask };
}
