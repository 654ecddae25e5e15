import type { Op, Trace, Value } from "../trace/trace";
import { shortName, writersOf, writtenBy } from "./dataflow";

/** These take only a shape or a place from their first argument. */
const IGNORES_SELF = /^(zero_|fill_|copy_|uniform_|normal_|random_|bernoulli_|new_.*|.*_like)$/;

function valuesReadBy(op: Op): readonly Value[] {
  const name = shortName(op);
  if (IGNORES_SELF.test(name)) return op.inputs.slice(1);
  // While training, the running statistics are carried along and do not enter the result.
  if (/batch_norm(?!.*backward)/.test(name)) return op.inputs.slice(0, 3);
  return op.inputs;
}

/** Which earlier ops an op's numbers depend on. Worked out on request, and remembered. */
export class Lineage {
  private readonly sources = new Map<Op, readonly Op[]>();

  constructor(readonly trace: Trace) {}

  /** Empty for a view, whose readers depend on the writers of its storage instead. */
  sourcesOf(op: Op): readonly Op[] {
    let known = this.sources.get(op);
    if (!known) {
      const computes = op.scalar !== undefined || writtenBy(op).length > 0;
      known = computes && !op.twinOf ? [...new Set(valuesReadBy(op).flatMap(writersOf))] : [];
      this.sources.set(op, known);
    }
    return known;
  }

  /** The draws that a value depends on. */
  drawsBehind(value: Value): Set<Op> {
    const reached = new Set(writersOf(value));
    for (const op of reached) {
      for (const source of this.sourcesOf(op)) reached.add(source);
    }
    return new Set([...reached].filter((op) => op.draw));
  }
}
