import { isFloat } from "../../kernels/dtype";
import { REFERENCE } from "../lanes/engine-lane";
import type { Lane } from "../lanes/lane";
import { opTable } from "../ops/table";
import type { Op } from "../trace/trace";
import type { TraceFolder } from "../trace/trace-folder";
import type { LaneOutcome, OpOutcome } from "./check-op";
import { countDiffering, isIdentical } from "./compare";
import { OwnRun } from "./own-run";
import { type Aligned, alignTensors, callOf } from "./recorded";
import { errorSize } from "./verdict";

const stepOps = /^aten\.(round|floor|ceil|trunc|sign|sgn|floor_divide|heaviside)_?\./;

/** Follows each lane's own run through the trace, and adds the inherited error to its checks. */
export class Inheritance {
  private readonly runs: { lane: Lane; run: OwnRun }[];

  /** The reference comes first, since the others are measured against it. */
  constructor(
    private readonly folder: TraceFolder,
    lanes: readonly Lane[],
  ) {
    this.runs = lanes.map((lane) => ({
      lane,
      run: new OwnRun(folder.regionBytes, lane.info.id === REFERENCE),
    }));
  }

  async follow(op: Op, { recorded, lanes }: OpOutcome): Promise<void> {
    const isView = op.scalar === undefined && !op.results.some(({ version }) => version?.op === op);
    if (isView) return;
    let truth: Aligned | null = null;
    for (const { lane, run } of this.runs) {
      const outcome = lanes.get(lane.info.id) as LaneOutcome;
      const inputs = run.inputsOf(op);
      // An op that the engine lacks is a gap in the reference's run, so nothing can be measured.
      const rerun = () => (opTable.has(op.name) ? this.rerun(lane, run, op) : null);
      const own = outcome.results && inputs.differ ? await rerun() : outcome.results;
      const isReference = lane.info.id === REFERENCE;
      if (isReference) truth = own;
      if (own && truth) {
        const inherited = errorSize(isReference ? recorded : own, truth);
        const flips =
          inputs.differ && inputs.byRoundingAlone ? flipNote(op, own, outcome) : undefined;
        const note = outcome.check.note ?? flips;
        outcome.check = {
          ...outcome.check,
          inherited,
          note,
          restarted: inputs.restarted || undefined,
        };
      }
      const changed = own?.map((tensor, slot) => {
        const original = recorded[slot];
        const isSame = tensor && original?.dtype === tensor.dtype && isIdentical(tensor, original);
        return isSame ? null : tensor;
      });
      run.store(op, changed ?? null, outcome.check.verdict === "diverged");
    }
  }

  /** Null where the lane's own inputs make the op fail, or change a shape: a gap like any other. */
  private async rerun(lane: Lane, run: OwnRun, op: Op): Promise<Aligned | null> {
    try {
      const call = callOf(this.folder.trace, op, (value) => run.argumentOf(value));
      return alignTensors(op, await lane.run(call));
    } catch {
      return null;
    }
  }
}

/** A step function turns a difference of one rounding into one of a whole step. */
function flipNote(op: Op, own: Aligned, alone: LaneOutcome): string | undefined {
  if (!op.inputs.some((input) => isFloat(input.dtype))) return undefined;
  let flipped = 0;
  own.forEach((tensor, slot) => {
    const other = alone.results?.[slot];
    const isStep = tensor && (!isFloat(tensor.dtype) || stepOps.test(op.name));
    if (isStep && other) flipped += countDiffering(tensor, other);
  });
  if (flipped === 0) return undefined;
  const elements = flipped === 1 ? "1 element flips" : `${flipped} elements flip`;
  return (
    `On this lane's own earlier results, ${elements}. Those inputs differ from the recorded ones ` +
    `only by rounding, and fall on the other side of a threshold.`
  );
}
