/** What only one side of a comparison was computed by, matched with the other side's op by op. */
import { isFloat } from "../../../kernels/dtype";
import { floatFormats } from "../../../kernels/float-format";
import { REFERENCE } from "../../lanes/engine-lane";
import { isIdentical } from "../../replay/compare";
import type { Op, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { valuesReadBy, writersOf } from "../evidence/dataflow";
import { isMove, signatureOf } from "./placement";

type Sides = readonly [Value, Value];

export class Histories {
  /** The ops of either side, moves left out, in the order in which they ran. */
  readonly own: readonly [Op[], Op[]];
  /** The n-th of a call on one side, with the n-th of the same call on the other. */
  readonly pairs: [Op, Op][] = [];
  readonly twins = new Map<Op, Op>();

  constructor(
    private readonly analysis: Analysis,
    private readonly sides: Sides,
  ) {
    const [left, right] = sides.map((side) => this.behind(side));
    const only = (ops: Set<Op>, other: Set<Op>) =>
      [...ops].filter((op) => !other.has(op) && !isMove(op)).sort((a, b) => a.index - b.index);
    this.own = [only(left, right), only(right, left)];
    const waiting = new Map<string, Op[]>();
    for (const op of this.own[1].toReversed()) {
      const alike = waiting.get(signatureOf(op)) ?? [];
      alike.push(op);
      waiting.set(signatureOf(op), alike);
    }
    for (const op of this.own[0]) {
      const twin = waiting.get(signatureOf(op))?.pop();
      if (!twin) continue;
      this.pairs.push([op, twin]);
      this.twins.set(op, twin).set(twin, op);
    }
  }

  /** Whether both sides ran the same calls, from the same numbers. */
  areOneProgram(): boolean {
    if (this.own.some((ops) => ops.length !== this.pairs.length)) return false;
    return this.pairs.every(([op, twin]) => {
      if (op.draw) return this.areEqual([op.results[0], twin.results[0]]);
      const theirs = valuesReadBy(twin);
      return valuesReadBy(op).every((input, i) => this.correspond([input, theirs[i]]));
    });
  }

  haveEqualInputs(op: Op, twin: Op): boolean {
    const theirs = valuesReadBy(twin);
    return valuesReadBy(op).every((input, i) => this.areEqual([input, theirs[i]]));
  }

  /** Whether the sides' drift from the run in float64 is enough to make this gap between them. */
  driftCovers(gap: number): boolean {
    const drifts = this.sides.map((side) =>
      writersOf(side).reduce((largest, op) => {
        const drift = op.checks.get(REFERENCE)?.check.inherited?.absolute;
        return Math.max(largest, Number(drift ?? 0));
      }, 0),
    );
    // A check keeps four digits.
    return gap <= 1.01 * (drifts[0] + drifts[1]);
  }

  /** The fewest mantissa bits that any of a side's results has. */
  precisions(): number[] {
    return this.own.map((ops) =>
      ops.reduce((least, op) => Math.min(least, precisionOf(op)), Infinity),
    );
  }

  private behind(value: Value): Set<Op> {
    const reached = new Set(writersOf(value));
    for (const op of reached) {
      for (const source of this.analysis.lineage.sourcesOf(op)) reached.add(source);
    }
    return reached;
  }

  private correspond(inputs: Sides): boolean {
    const [mine, theirs] = inputs.map(makerOf);
    const areTwins = mine !== undefined && theirs !== undefined && this.twins.get(mine) === theirs;
    const [first, second] = inputs.map(({ offset, strides }) => `${offset} ${strides}`);
    return (areTwins && first === second) || this.areEqual(inputs);
  }

  private areEqual(values: Sides): boolean {
    const [first, second] = values.map((value) => this.analysis.read(value));
    return first !== null && second !== null && isIdentical(first, second);
  }
}

export function precisionOf(op: Op): number {
  const dtype = op.results.at(0)?.dtype ?? "";
  return isFloat(dtype) ? floatFormats[dtype].mantissaBits : Infinity;
}

function makerOf(value: Value): Op | undefined {
  let op = writersOf(value).at(0);
  while (op && isMove(op)) op = op.inputs.slice(-1).flatMap(writersOf).at(0);
  return op;
}
