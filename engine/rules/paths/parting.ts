/** Walks the histories of two tensors back to what they have in common. */
import { createHash } from "node:crypto";
import { denseBytes } from "../../../kernels/elements";
import { elementCount } from "../../../kernels/layout";
import type { Op, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { shortName, sourcesOf, valuesReadBy, writersOf, writtenBy } from "../evidence/dataflow";

const MOST_OPS = 6000;
const MOST_ELEMENTS = 40e6;
const MOVES = /^(to_copy|clone|copy_?|cat|stack|lift_fresh.*|unsafe_view|repeat|.*_copy)$/;

export type Both<T> = readonly [T, T];

export interface Parting {
  /** The ops that only that side depends on, in the order in which they ran. */
  readonly own: Both<readonly Op[]>;
  /** Of those, the ones that calculate. The first of each side is where the two part. */
  readonly steps: Both<readonly Op[]>;
  /** Ops at which the walk stopped because the other side has a result with the same bits. */
  readonly alike: readonly Op[];
}

export function both<T, R>(pair: Both<T>, change: (each: T, side: number) => R): Both<R> {
  return [change(pair[0], 0), change(pair[1], 1)];
}

/** Whether it makes new numbers out of others, as a move, a cast, a draw or a constant does not. */
export function calculates(op: Op): boolean {
  return !op.draw && valuesReadBy(op).length > 0 && !MOVES.test(shortName(op));
}

function historyOf(value: Value, enters: (op: Op) => boolean): Set<Op> {
  const reached = new Set(writersOf(value).filter(enters));
  for (const op of reached) {
    for (const source of sourcesOf(op)) if (enters(source)) reached.add(source);
  }
  return reached;
}

export function elementsOf(ops: readonly Op[]): number {
  return ops.flatMap(writtenBy).reduce((sum, { shape }) => sum + elementCount(shape), 0);
}

/** A copied model, a second draw from one seed and a repeated step all give the same bits. */
function fingerprintOf(analysis: Analysis, op: Op): string {
  const hash = createHash("sha1");
  for (const value of writtenBy(op)) {
    const tensor = analysis.read(value);
    if (!tensor) return `unread ${op.index}`;
    hash.update(`${value.dtype} ${value.shape}`).update(denseBytes(tensor));
  }
  return hash.digest("base64");
}

/** Null where the histories are too long to compare. `within` confines the walk. */
export function partingOf(
  analysis: Analysis,
  sides: Both<Value>,
  within: (op: Op) => boolean = () => true,
): Parting | null {
  const whole = both(sides, (side) => historyOf(side, within));
  const unshared = both(whole, (ops, side) => [...ops].filter((op) => !whole[1 - side].has(op)));
  const all = unshared.flat();
  if (all.length > MOST_OPS || elementsOf(all) > MOST_ELEMENTS) return null;

  const prints = new Map(all.map((op) => [op, fingerprintOf(analysis, op)]));
  const printsOf = both(unshared, (ops) => new Set(ops.map((op) => prints.get(op))));
  const alike = new Set<Op>();
  const own = both(sides, (value, side) => {
    const isOwn = (op: Op) => {
      if (!prints.has(op)) return false;
      if (!printsOf[1 - side].has(prints.get(op))) return true;
      alike.add(op);
      return false;
    };
    return [...historyOf(value, isOwn)].sort((a, b) => a.index - b.index);
  });
  return { own, steps: both(own, (ops) => ops.filter(calculates)), alike: [...alike] };
}
