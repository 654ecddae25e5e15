/** A run's random steps as a tree of forks and folded loops. */
import type { RandomAction } from "../protocol";
import { stateIdentity } from "../random/describe";
import type { Fork, RandomHistory, RandomStep } from "../trace/random-history";
import type { Tracks } from "./random-tracks";

/** Two passes fit on the screen, and are often there to be compared. */
const FEWEST_FOLDED_PASSES = 3;
const LONGEST_LOOP_BODY = 128;
const DEEPEST_NESTING = 8;

export type Change = Omit<RandomStep, "action"> & { action: RandomAction };

/** Parts with one `shape` differ only in their states. */
export type Part = { shape: number } & (
  | { kind: "step"; changes: Change[] }
  | { kind: "fork"; fork: Fork; entry: Change[]; body: Part[]; exit: Change[] }
  | { kind: "loop"; count: number; body: Part[]; lastBody: Part[] }
);

function changeOf(step: RandomStep): Change {
  return { ...step, action: step.action === "advance" ? "draw" : step.action };
}

/** One call that seeds, saves or restores several generators is one row. */
function joins(changes: Change[], next: Change): boolean {
  const [{ action, site, position }] = changes;
  if (action !== next.action || site.id !== next.site.id || position !== next.position)
    return false;
  if (!["seed", "save", "restore"].includes(action) || !next.generator.isDefault) return false;
  return changes.every(
    ({ generator }) => generator.isDefault && generator.id !== next.generator.id,
  );
}

/** The generators that were drawn from inside a fork, and that nothing put back. */
function escapes(fork: Fork, inside: RandomStep[]): Change[] {
  // A checkpoint's first run is meant to advance its generators.
  if (fork.kind === "checkpoint" || fork.endStep === null) return [];
  const byGenerator = new Map<number, RandomStep[]>();
  for (const step of inside.filter(({ generator }) => generator.library !== "threefry")) {
    const steps = byGenerator.get(step.generator.id) ?? [];
    steps.push(step);
    byGenerator.set(step.generator.id, steps);
  }
  return [...byGenerator.values()].flatMap((steps): Change[] => {
    const firstDraw = steps.find(({ action }) => action === "draw" || action === "advance");
    const last = steps[steps.length - 1];
    if (!firstDraw || steps[0].action === "create") return [];
    if (last.action === "restore" && last.fork === fork) return [];
    // A device that starts inside the fork has its earlier seeding recorded there.
    const before = steps[0].before ?? firstDraw.before;
    if (before && stateIdentity(before) === stateIdentity(last.after)) return [];
    return [{ ...last, action: "escape", site: fork.site, op: undefined, before }];
  });
}

/** The loop that covers the most parts from `start` on. */
function loopAt(parts: Part[], start: number): { length: number; count: number } | null {
  let best = { length: 0, count: 0 };
  const longest = Math.min(LONGEST_LOOP_BODY, (parts.length - start) / FEWEST_FOLDED_PASSES);
  for (let length = 1; length <= longest; length++) {
    // A multiple of a loop's body finds that loop again, unless it reaches past its end.
    if (length % best.length === 0 && length < best.length * best.count) continue;
    let end = start + length;
    while (end < parts.length && parts[end].shape === parts[end - length].shape) end++;
    const count = Math.floor((end - start) / length);
    const coversMore = count * length > best.count * best.length;
    if (count >= FEWEST_FOLDED_PASSES && coversMore) best = { length, count };
  }
  return best.count > 0 ? best : null;
}

export function outlineOf({ steps, forks }: RandomHistory, tracks: Tracks): Part[] {
  const shapes = new Map<string, number>();
  const waitingForks = [...forks.values()].toReversed();
  let next = 0;

  function shapeOf(...traits: unknown[]): number {
    const key = JSON.stringify(traits);
    if (!shapes.has(key)) shapes.set(key, shapes.size);
    return shapes.get(key) ?? 0;
  }
  const shapesOf = (parts: Part[]) => parts.map(({ shape }) => shape);
  const traitsOf = (changes: Change[]) =>
    changes.map(({ action, generator, site, op }) => {
      return [action, tracks.positionOf(generator), site.file, site.line, op?.name];
    });

  function fold(parts: Part[]): Part[] {
    const folded: Part[] = [];
    for (let start = 0; start < parts.length;) {
      const loop = loopAt(parts, start);
      if (!loop) {
        folded.push(parts[start++]);
        continue;
      }
      const { length, count } = loop;
      const end = start + length * count;
      const body = fold(parts.slice(start, start + length));
      const lastBody = fold(parts.slice(end - length, end));
      folded.push({ kind: "loop", count, body, lastBody, shape: shapeOf(count, shapesOf(body)) });
      start = end;
    }
    // With its inner loops folded, an outer loop may be short enough to find.
    return folded.length < parts.length ? fold(folded) : folded;
  }

  function readFork(fork: Fork, depth: number): Part {
    const end = fork.endStep ?? (fork.failure === undefined ? steps.length : next);
    const inside = steps.slice(next, end);
    const own = inside.filter((step) => step.fork === fork).map(changeOf);
    const body = readUntil(end, fork, depth);
    // A recomputation restores twice: to its first run's states, and at its end to those it saved.
    const isExit = (change: Change, at: number) =>
      change.action === "restore" &&
      fork.endStep !== null &&
      !own.slice(at + 1).some(({ generator }) => generator.id === change.generator.id);
    const entry = own.filter((change, at) => !isExit(change, at));
    const exit = [...own.filter(isExit), ...escapes(fork, inside)];
    const { kind, site, failure, endStep } = fork;
    const outside = [kind, site.file, site.line, failure, endStep === null];
    const shape = shapeOf(outside, traitsOf(entry), shapesOf(body), traitsOf(exit));
    return { kind: "fork", fork, entry, body, exit, shape };
  }

  function readUntil(end: number, around: Fork | null, depth: number): Part[] {
    const parts: Part[] = [];
    for (;;) {
      const fork = waitingForks.at(-1);
      if (fork && fork.firstStep <= next && (next < end || !around)) {
        waitingForks.pop();
        if (depth < DEEPEST_NESTING) parts.push(readFork(fork, depth + 1));
        continue;
      }
      if (next >= end) return fold(parts);
      const change = changeOf(steps[next++]);
      if (change.fork === around) continue;
      const last = parts.at(-1);
      const changes = [change];
      if (last?.kind === "step" && joins(last.changes, change)) {
        changes.unshift(...last.changes);
        parts.pop();
      }
      parts.push({ kind: "step", changes, shape: shapeOf(traitsOf(changes)) });
    }
  }

  return readUntil(steps.length, null, 0);
}
