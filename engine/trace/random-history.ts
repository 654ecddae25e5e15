import { DamagedTrace, type EventOf, type GeneratorRef, type GeneratorState } from "./events";
import type { Op, Site } from "./trace";

/** One thing that happened to one generator. */
export interface RandomStep {
  readonly action: EventOf<"random">["action"] | "draw";
  readonly generator: GeneratorRef;
  readonly site: Site;
  /** How many ops had started. */
  readonly position: number;
  readonly before?: GeneratorState;
  readonly after: GeneratorState;
  /** With `draw`. */
  readonly op?: Op;
  /** The fork that saved or restored. */
  readonly fork?: Fork;
  readonly cloneOf?: number;
}

export interface Fork extends Omit<EventOf<"forkEntered">, "t" | "site" | "repeats"> {
  readonly site: Site;
  readonly repeats?: Fork;
  /** The steps from `firstStep` up to `endStep` lie inside it. Null if it was never left. */
  readonly firstStep: number;
  endStep: number | null;
}

/** What happened to the generators, in order. */
export class RandomHistory {
  readonly steps: RandomStep[] = [];
  readonly forks = new Map<number, Fork>();

  add(
    event: EventOf<"random" | "forkEntered" | "forkLeft">,
    position: number,
    siteOf: (id: number) => Site,
  ): void {
    if (event.t === "forkLeft") {
      this.fork(event.id).endStep = this.steps.length;
    } else if (event.t === "forkEntered") {
      const repeats = event.repeats === undefined ? undefined : this.fork(event.repeats);
      const extent = { firstStep: this.steps.length, endStep: null };
      this.forks.set(event.id, { ...event, site: siteOf(event.site), repeats, ...extent });
    } else {
      const fork = event.fork === undefined ? undefined : this.fork(event.fork);
      this.steps.push({ ...event, site: siteOf(event.site), position, fork });
    }
  }

  /** An eager twin draws again what its compiled call drew, which is no step of the script's. */
  addDraw(op: Op, position: number): void {
    if (!op.draw || op.twinOf) return;
    this.steps.push({ action: "draw", ...op.draw, site: op.site, position, op });
  }

  private fork(id: number): Fork {
    const fork = this.forks.get(id);
    if (!fork) throw new DamagedTrace(`fork ${id} is used but never entered`);
    return fork;
  }
}
