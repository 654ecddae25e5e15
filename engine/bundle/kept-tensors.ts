import type { Shape } from "../../kernels/layout";
import type { BlobRef } from "../trace/events";
import type { Trace } from "../trace/trace";

export interface KeptTensor {
  name: string;
  dtype: string;
  shape: Shape;
  bytes: BlobRef;
}

/** Every tensor whose bytes a trace has kept: what ops wrote, and what lanes gave. */
export function* keptTensors(trace: Trace): Generator<KeptTensor> {
  for (const { id, region, bytes } of trace.versions.values()) {
    if (region && trace.isKept(bytes)) {
      yield { name: `version.${id}`, dtype: region.dtype, shape: region.shape, bytes };
    }
  }
  for (const op of trace.ops) {
    for (const [lane, { results = [] }] of op.checks) {
      for (const [position, result] of results.entries()) {
        if (result === null || result === "recorded" || !trace.isKept(result.bytes)) continue;
        const name = `op.${op.index}.${lane}.${position}`;
        yield { name, ...result, shape: op.scalar === undefined ? op.results[position].shape : [] };
      }
    }
  }
}
