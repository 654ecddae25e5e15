/** What the script made of its results. A fault that reaches none of these did no harm. */
import type { Op, Site, Trace, Value } from "../../trace/trace";
import { endedAt, failureOf, raisedJustAfter } from "./comparisons";
import { type Dataflow, pathTo, writersOf, writtenBy } from "./dataflow";

const RAISED_BY_A_TEST = /^(Value|Runtime|FloatingPoint)?Error$/;

export interface Outcome {
  /**
   * `read`: printed, saved, or turned into a number, a list or an array. `compared`: given to
   * `assert_close`. `gradient` and `left`: no op read it, so it is what the script computed.
   * `raised`: the op that ended the script read it.
   */
  readonly kind: "read" | "compared" | "gradient" | "left" | "raised";
  readonly site: Site;
  /** Null for the number or truth value that the op returned. */
  readonly value: Value | null;
  /** Whether the script ended there. */
  readonly fatal: boolean;
}

/** An outcome, and the ops from an origin to the one that wrote it. */
export interface Arrival {
  readonly outcome: Outcome;
  readonly path: readonly Op[];
}

/** How well an outcome shows a fault to the user. More is better. */
export function weightOf({ kind, fatal }: Outcome): number {
  if (fatal) return 2;
  return kind === "read" || kind === "compared" ? 1 : 0;
}

/** The op whose error ended the script. */
export function fatalOp(trace: Trace): Op | null {
  const index = trace.ending?.error?.op;
  return index === undefined || trace.exception?.standInLimit ? null : trace.op(index);
}

export class Outcomes {
  private readonly byWriter = new Map<Op, Outcome[]>();

  constructor(
    private readonly trace: Trace,
    private readonly flow: Dataflow,
  ) {
    for (const { site, value, opCount } of trace.observations) {
      const fatal = opCount === trace.ops.length && endedAt(trace, site, null);
      this.add({ kind: "read", site, value, fatal });
    }
    for (const { site, actual, expected, passed } of trace.comparisons) {
      const fatal = !passed && endedAt(trace, site, null);
      for (const value of [actual, expected]) this.add({ kind: "compared", site, value, fatal });
    }
    const last = fatalOp(trace);
    if (!last) return;
    for (const value of last.inputs) {
      this.add({ kind: "raised", site: last.site, value, fatal: true });
    }
  }

  /** The outcomes that hold elements written by this op. */
  of(op: Op): readonly Outcome[] {
    const { site } = op;
    if (op.scalar !== undefined) {
      return [{ kind: "read", site, value: null, fatal: this.decidedTheEnd(op) }];
    }
    const seen = this.byWriter.get(op);
    if (seen || this.flow.consumersOf(op).length > 0) return seen ?? [];
    const kind = op.backward ? "gradient" : "left";
    return writtenBy(op)
      .filter((value) => op.backward || this.isKept(value))
      .map((value) => ({ kind, site, value, fatal: false }));
  }

  /** The weightiest outcome downstream, by dataflow alone. `harmOf` also looks at the values. */
  reachedFrom(origins: readonly Op[], enters?: (next: Op, from: Op) => boolean): Arrival | null {
    const reach = this.flow.downstream(origins, enters);
    let best: { outcome: Outcome; op: Op } | null = null;
    for (const op of reach.keys()) {
      for (const outcome of this.of(op)) {
        // An op that raised may have raised whatever the values were.
        if (outcome.kind === "raised") continue;
        if (!best || weightOf(outcome) > weightOf(best.outcome)) best = { outcome, op };
      }
    }
    return best && { outcome: best.outcome, path: pathTo(best.op, reach) };
  }

  /**
   * For a fault in the formula itself, which shapes the gradients even if the loss is never read.
   * A wrong number reaches them only where a backward op reads it, and `reachedFrom` sees that.
   */
  reachedByGradientOf(origin: Op): Arrival | null {
    const onward = this.reachedFrom(this.flow.backwardOf(origin));
    return onward && { ...onward, path: [origin, ...onward.path] };
  }

  private add(outcome: Outcome & { value: Value }): void {
    for (const writer of new Set(writersOf(outcome.value))) {
      const known = this.byWriter.get(writer);
      if (!known) this.byWriter.set(writer, [outcome]);
      else if (outcome.fatal || known.at(-1)?.value !== outcome.value) known.push(outcome);
    }
  }

  /** A temporary that was freed unread is no result. */
  private isKept(value: Value): boolean {
    const { storages } = this.trace;
    const storage = value.version && storages.byId.get(value.version.storage);
    return !storage?.isFreed || storages.nameOf(value) !== undefined;
  }

  private decidedTheEnd(op: Op): boolean {
    if (!failureOf(this.trace) || fatalOp(this.trace)) return false;
    const lastTest = this.trace.ops.findLast(({ scalar }) => typeof scalar === "boolean");
    if (op !== lastTest && op !== this.trace.ops.at(-1)) return false;
    if (endedAt(this.trace, op.site, op)) return true;
    return op === lastTest && raisedJustAfter(this.trace, op.site, RAISED_BY_A_TEST);
  }
}
