/** The generators that were drawn from inside a fork, or between a save and its restore, and stayed advanced. */
import type { Fork, RandomStep } from "../../trace/random-history";
import type { Site, Trace } from "../../trace/trace";
import { lineKey } from "../evidence/places";
import { consumes, stateKey, stepsInsideAny } from "./random-steps";

/** One save may be restored at every turn of a loop, over an ever longer stretch. */
const STRETCHES_PER_RESTORE = 8;

export interface Escape {
  /** The fork's line, or the restore's. */
  readonly site: Site;
  readonly fork?: Fork;
  readonly restore?: { readonly saved: RandomStep; readonly step: RandomStep };
  /** The first draw that was not undone. */
  readonly draw: RandomStep;
  /** The next use of the advanced state. Absent if there is none, or it is overwritten first. */
  readonly next?: RandomStep;
  readonly inside: readonly RandomStep[];
  /** Whether a generator that was restored had been drawn from or seeded, so that this had a point. */
  readonly undid: { readonly draw: boolean; readonly seed: boolean };
}

/** For each step, the generator's next one, leaving out the saves and restores of forks. */
function successors(steps: readonly RandomStep[]): Map<RandomStep, RandomStep> {
  const following = new Map<RandomStep, RandomStep>();
  const upcoming = new Map<number, RandomStep>();
  for (const step of [...steps].reverse()) {
    const next = upcoming.get(step.generator.id);
    if (next) following.set(step, next);
    if (!step.fork) upcoming.set(step.generator.id, step);
    // An outer fork undoes whatever came before its restore.
    else if (step.action === "restore") upcoming.delete(step.generator.id);
  }
  return following;
}

function escapesFrom(inside: readonly RandomStep[], following: Map<RandomStep, RandomStep>) {
  const advanced = new Map<number, { draw: RandomStep; last: RandomStep }>();
  const own = new Set<number>();
  const seeded = new Set<number>();
  const undid = { draw: false, seed: false };
  for (const step of inside) {
    const { id, isDefault } = step.generator;
    if (consumes(step)) {
      advanced.set(id, { draw: advanced.get(id)?.draw ?? step, last: step });
    } else if (step.action === "restore") {
      undid.draw ||= advanced.delete(id);
      undid.seed ||= seeded.has(id);
      if (!isDefault && !step.fork) own.add(id);
    } else if (step.action === "seed" || step.action === "create") {
      // A private generator that is set up inside carries nothing in from outside.
      (isDefault ? seeded : own).add(id);
    }
  }
  return [...advanced.values()]
    .filter(({ draw }) => !own.has(draw.generator.id) && draw.generator.library !== "threefry")
    .map(({ draw, last }) => {
      const next = following.get(last);
      const isUse = next && (consumes(next) || next.action === "save");
      return { draw, next: isUse ? next : undefined, inside, undid };
    });
}

export function escapesIn(trace: Trace): Escape[] {
  const { steps, forks } = trace.random;
  const following = successors(steps);
  const checkpointed = stepsInsideAny(trace, "recomputation");
  const escapes: Escape[] = [];
  for (const fork of forks.values()) {
    if (fork.kind !== "fork" || fork.endStep === null) continue;
    const inside = steps.slice(fork.firstStep, fork.endStep);
    for (const found of escapesFrom(inside, following)) {
      if (!checkpointed.has(found.draw)) escapes.push({ ...found, site: fork.site, fork });
    }
  }
  const saves = new Map<string, number>();
  const tries = new Map<string, number>();
  for (const [index, step] of steps.entries()) {
    if (step.fork || checkpointed.has(step)) continue;
    if (step.action !== "save" && step.action !== "restore") continue;
    const state = `${step.generator.id} ${stateKey(step.after)}`;
    if (step.action === "save") saves.set(state, index);
    const from = saves.get(state);
    const tried = tries.get(lineKey(step.site)) ?? 0;
    if (step.action === "save" || from === undefined || tried >= STRETCHES_PER_RESTORE) continue;
    tries.set(lineKey(step.site), tried + 1);
    const restore = { saved: steps[from], step };
    for (const found of escapesFrom(steps.slice(from, index + 1), following)) {
      escapes.push({ ...found, site: step.site, restore });
    }
  }
  return escapes;
}
