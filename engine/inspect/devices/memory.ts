/** How much memory each device held while each op ran. */
import { span } from "../../../kernels/layout";
import type { MemorySample } from "../../protocol";
import type { MemoryChange } from "../../trace/storages";
import { itemSizeOf } from "../../trace/tensor-reader";
import type { Trace, Value } from "../../trace/trace";

/** About one for every two pixels of a wide chart. */
const MOST_SAMPLES = 300;

/**
 * A snippet's tensors are never seen to be freed, so each storage counts from the first op that
 * uses it to its last use: the least that the ops need.
 */
function neededMemory({ ops, observations }: Trace): MemoryChange[] {
  const lives = new Map<number, { device: string; bytes: number; first: number; last: number }>();
  const use = (value: Value, op: number) => {
    if (!value.version) return;
    const { storage } = value.version;
    const life = lives.get(storage) ?? { device: value.device, bytes: 0, first: op, last: op };
    life.bytes = Math.max(life.bytes, span(value).end * itemSizeOf(value));
    life.last = Math.max(life.last, op);
    lives.set(storage, life);
  };
  for (const op of ops) for (const value of op.inputs.concat(op.results)) use(value, op.index);
  for (const { value, opCount } of observations) {
    if (opCount > 0) use(value, ops[opCount - 1].index);
  }
  const changes = [...lives.values()].flatMap(({ device, bytes, first, last }) => [
    { device, bytes, op: first },
    { device, bytes: -bytes, op: last },
  ]);
  return changes.toSorted((a, b) => a.op - b.op || b.bytes - a.bytes);
}

export function memoryChanges(trace: Trace): readonly MemoryChange[] {
  return trace.start.language === "python" ? trace.storages.changes : neededMemory(trace);
}

/** Keeps each stretch's highest point, so that no peak is lost however long the run. */
export function memorySamples(
  { ops }: Trace,
  changes: readonly MemoryChange[],
  device: string,
): MemorySample[] {
  const samples: MemorySample[] = [];
  const sampleCount = Math.min(ops.length, MOST_SAMPLES);
  let held = 0;
  let next = 0;
  ops.forEach(({ index, name, site: { file, line } }, position) => {
    // What the op allocates before anything is freed after it.
    let bytes = held;
    const isLast = position === ops.length - 1;
    for (; next < changes.length && (isLast || changes[next].op <= index); next++) {
      if (changes[next].device !== device) continue;
      held += changes[next].bytes;
      bytes = Math.max(bytes, held);
    }
    const sample = Math.floor((position * sampleCount) / ops.length);
    if (sample === samples.length || bytes > samples[sample].bytes) {
      samples[sample] = { position, op: index, opName: name, file, line, bytes };
    }
  });
  return samples;
}
