/** A snippet's tensors outlive their bytes: what the budget dropped is computed again. */
import { setImmediate as nextTurn } from "node:timers/promises";
import type { FloatDtype } from "../../kernels/dtype";
import { type Call, decodeCall, type TensorArgument } from "../ops/call";
import { Generator } from "../random/generator";
import { ByteCache } from "../trace/byte-cache";
import { BytesMissing, readTensor, type RegionSource } from "../trace/tensor-reader";
import type { Op, Value, Version } from "../trace/trace";
import type { TraceFolder } from "../trace/trace-folder";
import type { DeviceLanes } from "./devices";

/** Saves computing a step twice where several later ones read it. */
const RECENT_STEPS_BYTES = 256 * 2 ** 20;

function argumentOf(value: Value, source: RegionSource): TensorArgument {
  const { id, dtype, device, shape, strides, offset } = value;
  const read: TensorArgument["read"] = (view) => readTensor({ ...value, ...view }, source, "zero");
  return { id, dtype, device, shape, strides, offset, read };
}

export function callOf(
  op: Op,
  folder: TraceFolder,
  defaultFloat: FloatDtype,
  source = folder.regionBytes,
): Call {
  return decodeCall(op, (id) => argumentOf(folder.trace.value(id), source), defaultFloat);
}

function droppedVersion(error: unknown): Version {
  if (error instanceof BytesMissing && error.version) return error.version;
  throw error;
}

/** A version to compute, with the dropped inputs that have been computed for it so far. */
interface Step {
  version: Version;
  inputs: Map<Version, Uint8Array>;
}

export class Recomputer {
  /** For each version that an op wrote, its place among the results, and the default dtype then. */
  readonly recipes = new Map<number, { position: number; defaultFloat: FloatDtype }>();

  constructor(
    private readonly folder: TraceFolder,
    private readonly lanes: DeviceLanes,
    private readonly isOver: () => boolean,
    private readonly multiprocessors?: number,
  ) {}

  /** Tries `work` until the trace holds all the bytes that it reads. */
  async withBytes<T>(work: () => T | Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await work();
      } catch (error) {
        const version = droppedVersion(error);
        const bytes = this.folder.blobs.write("op", await this.recompute(version));
        this.folder.record({ t: "restored", version: version.id, bytes });
      }
    }
  }

  /** The steps on the way stay out of the trace, or a long history would burst the budget. */
  private async recompute(wanted: Version): Promise<Uint8Array> {
    const recent = new ByteCache<Version, Uint8Array>(RECENT_STEPS_BYTES, ({ length }) => length);
    const waiting: Step[] = [];
    let step: Step = { version: wanted, inputs: new Map() };
    for (;;) {
      // A long history must not keep the engine from hearing the panel, or a cancel.
      await nextTurn();
      if (this.isOver()) throw new Error("The run ended while its inputs were computed again.");
      const { version, inputs } = step;
      const source: RegionSource = (input) =>
        inputs.get(input) ?? recent.get(input) ?? this.folder.regionBytes(input);
      try {
        const bytes = await this.runAgain(version, source);
        const reader = waiting.pop();
        if (!reader) return bytes;
        recent.set(version, bytes);
        reader.inputs.set(version, bytes);
        step = reader;
      } catch (error) {
        waiting.push(step);
        step = { version: droppedVersion(error), inputs: new Map() };
      }
    }
  }

  private async runAgain({ id, op }: Version, source: RegionSource): Promise<Uint8Array> {
    const recipe = this.recipes.get(id);
    if (!op || !recipe) throw new Error("A tensor's values are lost.");
    const { draw } = op;
    // An op that drew nothing may still ask for a generator.
    const generator = () =>
      draw ? Generator.restore(draw.before, this.multiprocessors) : Generator.mt19937();
    const lane = await this.lanes.named(op.lane);
    const results = await lane.run(callOf(op, this.folder, recipe.defaultFloat, source), generator);
    return results[recipe.position].tensor.bytes;
  }
}
