import { versionsUnder } from "../trace/tensor-reader";
import type { Op, Trace, Value, Version } from "../trace/trace";

/** The op's name as its user wrote it: `softmax` for `aten._softmax.default`. */
export function shortName(op: Op): string {
  return (op.name.split(".")[1] ?? op.name).replace(/^_+/, "");
}

/** The results that the op wrote, as opposed to views of older ones. */
export function writtenBy(op: Op): Value[] {
  return op.results.filter(({ version }) => version?.op === op);
}

/** Which ops computed on each op's results, through any views and in-place writes between. */
export class Dataflow {
  private readonly consumers = new Map<Op, Op[]>();

  constructor(trace: Trace) {
    for (const op of trace.ops) {
      const isView = op.finished && op.scalar === undefined && writtenBy(op).length === 0;
      if (isView || op.twinOf) continue;
      for (const source of new Set(op.inputs.flatMap(writersOf))) {
        const known = this.consumers.get(source);
        if (known) known.push(op);
        else this.consumers.set(source, [op]);
      }
    }
  }

  consumersOf(op: Op): readonly Op[] {
    return this.consumers.get(op) ?? [];
  }
}

function writerOf(version: Version): Op | null {
  let link: Version | null = version;
  while (link?.resaved) link = link.parent;
  return link?.op ?? null;
}

/** The ops that wrote the elements of a value. */
export function writersOf(value: Value): Op[] {
  return versionsUnder(value).flatMap((version) => writerOf(version) ?? []);
}
