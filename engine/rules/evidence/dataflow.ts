import { versionsUnder } from "../../trace/tensor-reader";
import type { Op, Trace, Value, Version } from "../../trace/trace";

/** The op's name as its user wrote it: `softmax` for `aten._softmax.default`. */
export function shortName(op: Op): string {
  return (op.name.split(".")[1] ?? op.name).replace(/^_+/, "");
}

/** The results that the op wrote, as opposed to views of older ones. */
export function writtenBy(op: Op): Value[] {
  return op.results.filter(({ version }) => version?.op === op);
}

/** These take only a shape or a place from their first argument. */
const IGNORES_SELF = /^(zero_|fill_|copy_|uniform_|normal_|random_|bernoulli_|new_.*|.*_like)$/;

/** The inputs whose elements enter the op's results. */
export function valuesReadBy(op: Op): readonly Value[] {
  const name = shortName(op);
  if (IGNORES_SELF.test(name)) return op.inputs.slice(1);
  // While training, the running statistics are carried along and do not enter the result.
  if (/batch_norm(?!.*backward)/.test(name)) return op.inputs.slice(0, 3);
  return op.inputs;
}

export function isView(op: Op): boolean {
  return op.finished && op.scalar === undefined && writtenBy(op).length === 0;
}

export type Reach = Map<Op, Op | null>;

/** From an origin to `last`. */
export function pathTo(last: Op, reach: Reach): Op[] {
  const path: Op[] = [];
  for (let op: Op | null | undefined = last; op; op = reach.get(op)) path.push(op);
  return path.reverse();
}

/** Which ops computed on each op's results, through any views and in-place writes between. */
export class Dataflow {
  private readonly consumers = new Map<Op, Op[]>();

  constructor(trace: Trace) {
    for (const op of trace.ops) {
      if (isView(op) || op.twinOf) continue;
      for (const source of new Set(valuesReadBy(op).flatMap(writersOf))) {
        const known = this.consumers.get(source);
        if (known) known.push(op);
        else this.consumers.set(source, [op]);
      }
    }
  }

  consumersOf(op: Op): readonly Op[] {
    return this.consumers.get(op) ?? [];
  }

  /** Breadth first, the origins included. Each op maps to the one that it was reached from. */
  downstream(origins: Iterable<Op>, enters: (next: Op, from: Op) => boolean = () => true): Reach {
    const reach: Reach = new Map(Array.from(origins, (op) => [op, null]));
    for (const op of reach.keys()) {
      for (const next of this.consumersOf(op)) {
        if (!reach.has(next) && enters(next, op)) reach.set(next, op);
      }
    }
    return reach;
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
