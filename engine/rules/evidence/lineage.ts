import type { Op, Trace, Value } from "../../trace/trace";
import { valuesReadBy, writersOf, writtenBy } from "./dataflow";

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
