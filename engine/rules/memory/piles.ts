/** Storages that one step of a loop makes at every turn, and that stay alive side by side. */
import { bytesText, type Finding } from "../../protocol";
import type { Storage } from "../../trace/storages";
import type { Op, Trace, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { framesOf } from "../evidence/places";
import { lastAliveAt, storageOf, usersOf } from "./lifetimes";

/** Fewer turns than this are a window or a warm-up, and no growth. */
export const LEAST_TURNS = 5;
/** Less than this is lost in what PyTorch itself takes. */
export const WARNING_FROM_BYTES = 2 ** 20;

export interface Held {
  readonly maker: Op;
  readonly value: Value;
  readonly storage: Storage;
  /** The index of the step's next op. */
  readonly turnEnd: number;
  readonly users: readonly Op[];
}

/** The most results of one step that are alive when it runs again. */
export type Pile = readonly Held[];

export function bytesIn(pile: Pile): number {
  return pile.reduce((sum, { storage }) => sum + storage.bytes, 0);
}

export function growthOf(piles: readonly Pile[]) {
  const bytes = piles.reduce((sum, pile) => sum + bytesIn(pile), 0);
  const count = piles.reduce((most, pile) => Math.max(most, pile.length), 0);
  const perTurn = bytesText(Math.round(bytes / count));
  const text = `Memory grows by ${perTurn} a turn, ${bytesText(bytes)} after ${count} turns.`;
  return { bytes, text, repeats: { firstIteration: 0, count } satisfies Finding["repeats"] };
}

/** How many of the user's frames lie outside the loop's body, as far as one turn's ops show it. */
export function loopDepth(trace: Trace, { maker, turnEnd }: Held): number {
  const turn = trace.ops.slice(maker.index, turnEnd).filter((op) => !op.backward);
  const stacks = [...new Set(turn.map(({ site }) => site))].map(framesOf);
  const parting = stacks[0].findIndex((frame, i) => stacks.some((other) => other[i] !== frame));
  if (parting < 0) return stacks[0].length - 1;
  // Where every op runs in a module, the lines that differ are those of its `forward`.
  return turn.every(({ scope }) => scope?.module) ? Math.max(parting - 1, 0) : parting;
}

function largestPile(made: readonly Held[]): Pile {
  const ends = Float64Array.from(made, ({ storage }) => lastAliveAt(storage)).sort();
  let [freed, most, peak] = [0, 0, 0];
  made.forEach(({ maker }, turn) => {
    while (ends[freed] < maker.index) freed++;
    if (turn - freed > most) [most, peak] = [turn - freed, turn];
  });
  const now = made[peak].maker.index;
  return made.slice(0, peak).filter(({ storage }) => lastAliveAt(storage) >= now);
}

function allocationsOf({ ops, trace }: Analysis, step: readonly Op[], slot: number): Held[] {
  return step.flatMap((maker, turn) => {
    const value = maker.results.at(slot);
    const storage = value && storageOf(trace, value);
    if (!value || storage?.op !== maker.index) return [];
    const turnEnd = step.at(turn + 1)?.index ?? Infinity;
    return { maker, value, storage, turnEnd, users: usersOf(ops, storage.id) };
  });
}

/** Runs of ops from one place. A model's layers share a line, and differ in their scope. */
function visitsByPlace(ops: readonly Op[]): Op[][][] {
  const places = new Map<string, Op[][]>();
  let visit: Op[] = [];
  for (const op of ops) {
    if (op.backward || op.results.length === 0) continue;
    if (visit.at(0)?.site !== op.site || visit[0].scope !== op.scope) {
      const key = `${op.site.id} ${op.scope?.id}`;
      if (!places.has(key)) places.set(key, []);
      places.get(key)?.push((visit = []));
    }
    visit.push(op);
  }
  return [...places.values()];
}

/** For each step of a loop, its op in every turn. The time steps within one `nn.GRU` call are no turns. */
export function loopsIn({ ops }: Analysis): Op[][] {
  const loops = visitsByPlace(ops).flatMap((visits) => {
    // The body of a loop may be one line, which is then never left.
    const isOneLine = visits.length === 1 && !visits[0][0].scope?.library;
    const steps = new Map<string, Op[]>();
    for (const visit of visits) {
      const counts = new Map<string, number>();
      for (const op of visit) {
        const earlier = isOneLine ? 0 : (counts.get(op.name) ?? 0);
        counts.set(op.name, earlier + 1);
        const key = `${op.name} ${earlier}`;
        if (!steps.has(key)) steps.set(key, []);
        steps.get(key)?.push(op);
      }
    }
    return [...steps.values()];
  });
  return loops.filter((step) => step.length > LEAST_TURNS);
}

export function pilesOf(analysis: Analysis, step: readonly Op[]): Pile[] {
  return step[0].results
    .map((_, slot) => allocationsOf(analysis, step, slot))
    .filter((made) => made.length > LEAST_TURNS)
    .map(largestPile)
    .filter((pile) => pile.length >= LEAST_TURNS);
}
