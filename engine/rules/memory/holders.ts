/** What keeps the autograd graphs of earlier turns alive. */
import type { Op } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { pathTo, valuesReadBy, writtenBy } from "../evidence/dataflow";
import { lastAliveAt, storageOf } from "./lifetimes";
import { type Held, loopsIn } from "./piles";

const MOST_CANDIDATES = 64;

export interface Holder {
  /**
   * `state`: a result is an input of the next turn's computation. `total`: it is folded into a
   * running result. `collected`: it stays alive, so something that runs no op holds it.
   */
  readonly kind: "state" | "total" | "collected";
  readonly op: Op;
}

export function isProduct({ name }: Op): boolean {
  return /mm\.|conv|rnn/.test(name);
}

/** Whether `next` takes a result of `from` with no `detach` between them. */
export function keepsGraph(next: Op, from: Op): boolean {
  if (next.backward || next.scalar !== undefined) return false;
  // An optimiser writes to parameters outside the graph.
  if (next.scope?.library?.file.includes("optim/")) return false;
  const taken = valuesReadBy(next).filter(({ version }) => version?.op === from);
  const detaches = ({ name, index }: Op) => name.startsWith("aten.detach") && index < next.index;
  return taken.length === 0 || taken.some(({ readers }) => !readers.some(detaches));
}

export class Holders {
  private readonly firstRuns = new Map<Op, number>();

  constructor(private readonly analysis: Analysis) {
    for (const step of loopsIn(analysis)) {
      for (const op of step) this.firstRuns.set(op, step[0].index);
    }
  }

  /** From one turn in the middle of the loop, and the end of the turn after it. */
  of({ maker, turnEnd }: Held, nextEnd: number): Holder {
    const { flow, trace } = this.analysis;
    const within = (origin: Op) =>
      flow.downstream([origin], (next, from) => next.index < nextEnd && keepsGraph(next, from));
    const reach = within(maker);
    const latestFirst = [...reach.keys()]
      .filter(({ index }) => index < turnEnd)
      .sort((a, b) => b.index - a.index);
    const carried = latestFirst.filter((op) => this.isCarried(op)).slice(0, MOST_CANDIDATES);
    const nextMaker = trace.op(turnEnd);
    if (reach.has(nextMaker)) {
      return { kind: "state", op: carried.find((op) => within(op).has(nextMaker)) ?? maker };
    }
    for (const op of carried) {
      const onward = within(op);
      const again = [...onward.keys()].find(
        (next) => next !== op && this.firstRun(next) === this.firstRun(op),
      );
      if (again) return { kind: pathTo(again, onward).some(isProduct) ? "state" : "total", op };
    }
    const livesOn = (op: Op) =>
      writtenBy(op).some((value) => {
        const storage = storageOf(trace, value);
        return storage !== undefined && lastAliveAt(storage) >= nextEnd;
      });
    return { kind: "collected", op: latestFirst.find(livesOn) ?? maker };
  }

  /** Its result goes back to a step that first ran before it did, so into the loop's next turn. */
  private isCarried(op: Op): boolean {
    const consumers = this.analysis.flow.consumersOf(op);
    return consumers.some((next) => !next.backward && this.firstRun(next) <= this.firstRun(op));
  }

  private firstRun(op: Op): number {
    return this.firstRuns.get(op) ?? op.index;
  }
}
