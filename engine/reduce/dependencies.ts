/** Which ops of the recorded run belong together. */
import type { Finding } from "../protocol";
import { Dataflow, isView, pathTo, writersOf, writtenBy } from "../rules/evidence/dataflow";
import type { Op, Trace, Value } from "../trace/trace";

/** A layout over a storage, whatever has been written to it: a tensor, as its script knew it. */
export function placeOf({ id, version, dtype, shape, strides, offset }: Value): string {
  return version ? `${version.storage} ${dtype} ${shape} ${strides} ${offset}` : `value ${id}`;
}

export function inOrder(ops: Iterable<Op>): Op[] {
  return [...new Set(ops)].sort((a, b) => a.index - b.index);
}

/** A failed `assert_close`. It leaves no op, so it stands after the last op that it depends on. */
export interface FailedComparison {
  readonly recorded: Trace["comparisons"][number];
  readonly after: number;
  /** The ops that wrote its two sides. */
  readonly writers: readonly Op[];
}

export class Dependencies {
  readonly comparisons: readonly FailedComparison[];
  private readonly flow: Dataflow;
  /** The tensors that ops made with a storage of their own. */
  private readonly allocated = new Set<string>();
  private readonly viewsByPlace = new Map<string, Op[]>();

  constructor(readonly trace: Trace) {
    this.flow = new Dataflow(trace);
    for (const op of trace.ops) {
      for (const made of writtenBy(op)) {
        if (!made.version?.parent) this.allocated.add(placeOf(made));
      }
      if (!isView(op) || op.twinOf || op.inputs.length === 0) continue;
      for (const place of op.results.map(placeOf)) {
        if (place === placeOf(op.inputs[0])) continue;
        if (!this.viewsByPlace.has(place)) this.viewsByPlace.set(place, []);
        this.viewsByPlace.get(place)?.push(op);
      }
    }
    this.comparisons = trace.comparisons
      .filter(({ passed }) => !passed)
      .map((recorded) => {
        const sides = [recorded.actual, recorded.expected];
        const makers = sides.flatMap((side) => [side.version?.op, side.producer]);
        const after = Math.max(...makers.map((op) => op?.index ?? -1));
        return { recorded, after, writers: sides.flatMap(writersOf) };
      });
  }

  /**
   * What no candidate goes without: the blamed op and, in a backward pass, the forward op whose
   * derivative it is and the steps between. A bare division by zero would not tell of `sqrt`.
   */
  coreOf(blamed: Op): Op[] {
    const forward = this.trace.ops.find(({ index }) => index === blamed.backward?.forward);
    if (!forward) return [blamed];
    const steps = this.flow.backwardOf(forward).filter(({ index }) => index <= blamed.index);
    const fed = this.flow.downstream([forward], (next) => steps.includes(next));
    if (fed.has(blamed)) return pathTo(blamed, fed);
    const sharesInput = forward.inputs.some((input) => blamed.inputs.includes(input));
    return sharesInput ? [forward, blamed] : [blamed];
  }

  /** The ops that a finding names. */
  namedBy({ op, chain }: Finding): Op[] {
    const indices = new Set([op, ...chain.map((link) => link.op)]);
    return this.trace.ops.filter(({ index }) => indices.has(index));
  }

  /** Every op that dataflow links to these, in either direction, the nearest first. */
  around(origins: readonly Op[]): Op[] {
    const reached = new Set(origins);
    for (const op of reached) {
      const compared = this.comparedWith(new Set([op]));
      for (const value of [...op.inputs, ...compared]) {
        for (const maker of this.makersOf(value, op.index)) reached.add(maker);
      }
      for (const next of this.flow.consumersOf(op)) reached.add(next);
      for (const next of this.flow.backwardOf(op)) reached.add(next);
    }
    return [...reached];
  }

  /** The comparisons of what these ops wrote. */
  comparisonsOf(ops: ReadonlySet<Op>): FailedComparison[] {
    return this.comparisons.filter(({ writers }) => writers.some((op) => ops.has(op)));
  }

  /** These ops and the views by which one reaches what another wrote. */
  withViews(ops: readonly Op[]): Op[] {
    const kept = new Set(ops);
    const uses = ops.flatMap((op) =>
      [...op.inputs, ...op.results].map((value) => ({ value, before: op.index })),
    );
    for (const { recorded, after } of this.comparisonsOf(kept)) {
      uses.push({ value: recorded.actual, before: after + 1 });
      uses.push({ value: recorded.expected, before: after + 1 });
    }
    const written = ops.flatMap(writtenBy);
    const placesByStorage = new Map(written.map(({ version }) => [version?.storage, new Set()]));
    for (const { value } of uses) placesByStorage.get(value.version?.storage)?.add(placeOf(value));
    for (const { value, before } of uses) {
      if ((placesByStorage.get(value.version?.storage)?.size ?? 0) < 2) continue;
      let view = this.viewBehind(value, before);
      while (view) {
        kept.add(view);
        view = this.viewBehind(view.inputs[0], view.index);
      }
    }
    return inOrder(kept);
  }

  private comparedWith(ops: ReadonlySet<Op>): Value[] {
    return this.comparisonsOf(ops).flatMap(({ recorded }) => [recorded.actual, recorded.expected]);
  }

  /** The latest view op that gave this tensor, unless it only led back to the storage's own layout. */
  private viewBehind(value: Value, before: number): Op | undefined {
    const place = placeOf(value);
    if (this.allocated.has(place)) return undefined;
    return this.viewsByPlace.get(place)?.findLast(({ index }) => index < before);
  }

  private makersOf(value: Value, before: number): Op[] {
    // `torch.tensor` shows in a trace only as a `lift_fresh` that returns its argument.
    const lift = value.readers.slice(0, 1).filter(({ name }) => name.includes("lift_fresh"));
    const others = [value.producer, this.viewBehind(value, before)];
    return [...writersOf(value), ...lift, ...others.flatMap((op) => op ?? [])];
  }
}
