import { Unsupported } from "../../kernels/primitives";
import { REFERENCE } from "../lanes/engine-lane";
import type { EngineLanes } from "../lanes/engine-lanes";
import type { Lane } from "../lanes/lane";
import { recordedOn } from "../lanes/torch-lane";
import { NotSupported } from "../ops/call";
import { planOn, runPlan } from "../ops/evaluate";
import type { Plan } from "../ops/plan";
import { opTable } from "../ops/table";
import type { Check } from "../protocol";
import type { Op } from "../trace/trace";
import type { TraceFolder } from "../trace/trace-folder";
import { allocates, checkAllocation } from "./check-allocation";
import { checkRaised } from "./check-raised";
import { checkUnlowered } from "./check-unlowered";
import {
  type Aligned,
  alignTensors,
  argumentOf,
  callOf,
  recordedResults,
  requireCounterpart,
} from "./recorded";
import { Referee } from "./referee";
import { uncheckable, unchecked, uncheckedBy } from "./unchecked";
import { judgeLane, judgeRecorded } from "./verdict";

const TOO_LARGE = unchecked("over budget", "It is too large to check unasked.");

export interface LaneOutcome {
  check: Check;
  /** Null where the op is unchecked. */
  results: Aligned | null;
}

export interface OpOutcome {
  recorded: Aligned;
  /** By lane, with the reference always among them. */
  lanes: Map<string, LaneOutcome>;
}

export function skippedOutcome(lanes: readonly Lane[], check: Check): OpOutcome {
  const ids = [REFERENCE, ...lanes.map((lane) => lane.info.id)];
  return { recorded: [], lanes: new Map(ids.map((id) => [id, { check, results: null }])) };
}

/** Runs one op alone, on its recorded inputs, on the reference and on `others`. */
export async function checkOp(
  folder: TraceFolder,
  engine: EngineLanes,
  others: readonly Lane[],
  op: Op,
  affords: (work: Plan | Op) => boolean = () => true,
): Promise<OpOutcome> {
  const obstacle = uncheckable(op);
  if (obstacle && !op.raised) return skippedOutcome(others, obstacle);
  const call = callOf(folder.trace, op, (value) => argumentOf(value, folder.regionBytes));
  if (obstacle) {
    const outcome = skippedOutcome(others, obstacle);
    for (const lane of affords(op) ? others : []) {
      outcome.lanes.set(lane.info.id, { check: await checkRaised(lane, op, call), results: null });
    }
    return outcome;
  }
  if (allocates(op)) {
    const outcome = skippedOutcome(others, unchecked("uninitialized"));
    outcome.lanes.set(REFERENCE, { check: checkAllocation(op, call), results: null });
    return outcome;
  }
  try {
    const pytorch = engine.pytorch.get(folder.path);
    if (pytorch && !opTable.has(op.name)) {
      if (!affords(op)) return skippedOutcome(others, TOO_LARGE);
      return await checkUnlowered(folder, pytorch, others, op, call);
    }
    const { backend } = engine.reference;
    const plan = await planOn(backend, call, { precise: true });
    if (!affords(plan)) return skippedOutcome(others, TOO_LARGE);
    const computed = await runPlan(backend, plan, true);
    const reference = alignTensors(op, computed);
    const recorded = recordedResults(op, computed, folder.regionBytes);
    if (recorded.every((tensor) => tensor === null)) {
      throw new NotSupported("op", "It has no result that the engine computes.");
    }
    const referee = new Referee(op, call, plan, reference, engine.cpu.backend);
    const recordedCheck = await judgeRecorded(recorded, referee, op.lane === "webgpu");

    const checkOn = async (lane: Lane): Promise<[string, LaneOutcome]> => {
      const { id } = lane.info;
      try {
        const given = await lane.run(call);
        const results = requireCounterpart(alignTensors(op, given), recorded);
        const judged = await judgeLane(results, recorded, recordedCheck, referee, id === "webgpu");
        const note = judged.note ?? given.at(0)?.note;
        const check = note ? { ...judged, note } : judged;
        const isPython = folder.trace.start.language === "python";
        const repeat = isPython ? recordedOn(op, id) : id === op.lane;
        return [id, { check: repeat ? { ...check, repeat: true } : check, results }];
      } catch (error) {
        return [id, { check: uncheckedBy(error), results: null }];
      }
    };
    const lanes = new Map([
      [REFERENCE, { check: recordedCheck, results: reference }] as [string, LaneOutcome],
    ]);
    for (const [id, outcome] of await Promise.all(others.map(checkOn))) lanes.set(id, outcome);
    return { recorded, lanes };
  } catch (error) {
    const tooLarge = error instanceof Unsupported;
    return skippedOutcome(
      others,
      tooLarge ? unchecked("over budget", error.message) : uncheckedBy(error),
    );
  }
}
