/** Finds a part of the run that shows the finding, then takes ops out of it, then elements. */
import fs from "node:fs";
import path from "node:path";
import { elementCount } from "../../kernels/layout";
import { fatalOp } from "../rules/evidence/outcomes";
import type { Op, Value } from "../trace/trace";
import { Axes, type Axis } from "./axes";
import { inOrder } from "./dependencies";
import type { Slices } from "./slices";
import { type Candidate, type Setup, tryCandidate } from "./trial";

/** Each part that is tried has this many times the ops of the last, so the misses cost little. */
const GROWTH = 3;
/** With a tensor above this size, a part is first tried on a few rows and columns. */
const LARGE_ELEMENTS = 2 ** 16;
const FIRST_WINDOW = 8;
/** An axis is trimmed until a step would take off less than this share of it. */
const FINEST_TRIM = 1 / 8;
/** A number that is no part of a word such as float32, mat1 or cuda:0. */
const A_SIZE = /(?<![\w:])\d/;

function windowStart(size: number, centre: number, length: number): number {
  return Math.max(0, Math.min(centre - Math.floor(length / 2), size - length));
}

function isLarge({ inputs, results }: Op): boolean {
  return [...inputs, ...results].some(({ shape }) => elementCount(shape) > LARGE_ELEMENTS);
}

export class Search {
  /** The smallest candidate so far that showed the finding, and where its trace is. */
  best: (Candidate & { location: string }) | null = null;
  /** Why the blamed op could not be run, the last time that it was tried. */
  obstacle: Error | undefined;
  private refusal: string | null = null;
  private trialCount = 0;
  private readonly core: readonly Op[];

  constructor(
    private readonly setup: Setup,
    private readonly scratch: string,
  ) {
    this.core = setup.dependencies.coreOf(setup.blamed);
  }

  async run(): Promise<void> {
    await this.findStart();
    let count = Infinity;
    while (this.best && this.best.ops.length < count) {
      await this.dropOps();
      count = this.best.ops.length;
      await this.cutAxes();
      // Smaller tensors can make further ops needless, and that may untie axes.
      if (this.best.slices.size > 0) await this.dropOps();
    }
  }

  /** Whether the candidate shows the finding, in which case it is the best from now on. */
  private async accepts(chosen: readonly Op[], slices: Slices, isRetry = false): Promise<boolean> {
    const { dependencies, signal } = this.setup;
    if (signal.aborted) return false;
    const ops = isRetry ? chosen : dependencies.withViews(chosen);
    if (this.best && ops.length > this.best.ops.length) return false;
    if (ops.length === this.best?.ops.length && slices === this.best.slices) return false;
    const location = path.join(this.scratch, String(this.trialCount++));
    const { showsFinding, ran, refusal, obstacle } = await tryCandidate(
      this.setup,
      { ops, slices },
      location,
    );
    this.obstacle = obstacle;
    // Slices must not swap the recorded error for another, such as an index out of range.
    if (slices.size === 0) this.refusal ??= refusal;
    const isConfirmed = showsFinding && (refusal === null || refusal === this.refusal);
    const isWhole = ran.length === ops.length;
    const spare = isConfirmed && isWhole ? this.best?.location : location;
    if (spare) fs.rmSync(spare, { recursive: true, force: true });
    if (!isConfirmed) return false;
    // The inputs of an op that could not be run are in that trace, and nothing reads them.
    if (!isWhole) return this.accepts(ran, slices, true);
    this.best = { ops, slices, location };
    return true;
  }

  /** The blamed op alone, then with the finding's chain, then ever more of what is near. */
  private *parts(): Generator<Op[]> {
    const { dependencies, finding, original } = this.setup;
    yield [...this.core];
    const named = inOrder([...this.core, ...dependencies.namedBy(finding)]);
    if (named.length > this.core.length) yield named;
    const near = dependencies.around(named);
    for (let count = named.length * GROWTH; count < near.length; count *= GROWTH) {
      yield near.slice(0, count);
    }
    if (near.length > named.length) yield near;
    if (near.length < original.trace.ops.length) yield original.trace.ops;
  }

  private async findStart(): Promise<void> {
    const { laneFor, signal } = this.setup;
    for (const part of this.parts()) {
      const ops = inOrder(part.filter((op) => laneFor(op)));
      if (ops.some(isLarge) && (await this.accepts(ops, this.firstWindows(ops)))) return;
      if (await this.accepts(ops, new Map())) return;
      if (signal.aborted) return;
    }
  }

  private firstWindows(ops: readonly Op[]): Slices {
    const axes = this.axesOf(this.setup.dependencies.withViews(ops));
    let slices: Slices = new Map();
    for (const [axis, index] of this.focusOn(axes)) {
      if (!axes.free().includes(axis) || axis.size <= FIRST_WINDOW) continue;
      const start = windowStart(axis.size, index, FIRST_WINDOW);
      slices = axes.cut(slices, axis, axes.keptOn(axis, slices).slice(start, start + FIRST_WINDOW));
    }
    return slices;
  }

  /** Delta debugging: leaves out halves, then quarters, down to single ops, the latest first. */
  private async dropOps(): Promise<void> {
    const { signal } = this.setup;
    const others = () => this.current.ops.filter((op) => !this.core.includes(op));
    let length = Math.ceil(others().length / 2);
    while (length > 0 && !signal.aborted) {
      const before = others();
      for (let end = before.length; end > 0 && !signal.aborted; end -= length) {
        const dropped = new Set(before.slice(Math.max(0, end - length), end));
        const { ops, slices } = this.current;
        const rest = ops.filter((op) => !dropped.has(op));
        await this.accepts(rest, slices);
      }
      const isSettled = length === 1 && others().length === before.length;
      length = isSettled ? 0 : Math.ceil(Math.min(length, others().length) / 2);
    }
  }

  private async cutAxes(): Promise<void> {
    const axes = this.axesOf(this.current.ops);
    const focus = this.focusOn(axes);
    const free = axes.free();
    // The element's own axes go first: what is left of a sum then has to serve only that element.
    const placed = free.filter((axis) => focus.has(axis));
    for (const axis of new Set([...placed, ...free])) await this.cutTogether(axes, [axis], focus);
    // Some faults need two axes of one length, as when a column is broadcast against a row.
    const lengthOf = (axis: Axis) => axes.keptOn(axis, this.current.slices).length;
    for (const length of new Set(free.map(lengthOf))) {
      const equals = free.filter((axis) => lengthOf(axis) === length);
      if (equals.length > 1) await this.cutTogether(axes, equals, focus);
    }
  }

  /** Narrows axes of one length to the same window, which starts out round the finding's element. */
  private async cutTogether(axes: Axes, group: Axis[], focus: Map<Axis, number>): Promise<void> {
    const kept = () => axes.keptOn(group[0], this.current.slices);
    const centre = () => Math.max(0, kept().indexOf(focus.get(group[0]) ?? -1));
    const keeps = (start: number, length: number) => {
      let { slices } = this.current;
      for (const axis of group) {
        slices = axes.cut(slices, axis, axes.keptOn(axis, slices).slice(start, start + length));
      }
      return this.accepts(this.current.ops, slices);
    };
    for (const length of [1, 2]) {
      if (length >= kept().length) return;
      if (await keeps(windowStart(kept().length, centre(), length), length)) return;
    }
    let share = 1 / 2;
    while (share >= FINEST_TRIM && !this.setup.signal.aborted) {
      const step = Math.floor(kept().length * share);
      const length = kept().length - step;
      if (step === 0) return;
      const [first, second] = centre() < length ? [0, step] : [step, 0];
      const isTrimmed = (await keeps(first, length)) || (await keeps(second, length));
      if (!isTrimmed) share /= 2;
    }
  }

  private axesOf(ops: readonly Op[]): Axes {
    const { dependencies, original } = this.setup;
    const { trace } = original;
    const alike: Value[][] = dependencies
      .comparisonsOf(new Set(ops))
      .map(({ recorded }) => [recorded.actual, recorded.expected]);
    const raising = ops.filter((op) => op.raised);
    const given = trace.failedCall?.arguments.map(({ value }) => trace.value(value)) ?? [];
    const operandsOf = (op: Op) => (op === fatalOp(trace) ? [...op.inputs, ...given] : op.inputs);
    for (const op of raising.filter((each) => each === fatalOp(trace))) {
      alike.push(...given.flatMap((value) => op.inputs.map((input) => [value, input])));
    }
    const axes = new Axes(ops, alike);
    // An error keeps its recorded words, so any sizes that they quote must stay true.
    for (const op of raising.filter(({ raised }) => A_SIZE.test(raised?.message ?? ""))) {
      for (const value of operandsOf(op)) axes.fix(value);
    }
    return axes;
  }

  private focusOn(axes: Axes): Map<Axis, number> {
    const { blamed, finding } = this.setup;
    const result = blamed.results.at(0);
    return result && finding.element ? axes.locate(result, finding.element.at) : new Map();
  }

  private get current(): Candidate {
    return this.best as Candidate;
  }
}
