import { Unsupported } from "../../kernels/primitives";
import { REFERENCE } from "../lanes/engine-lane";
import type { EngineLanes } from "../lanes/engine-lanes";
import type { Lane } from "../lanes/lane";
import { NotSupported } from "../ops/call";
import { planOn, runPlan } from "../ops/evaluate";
import type { Plan } from "../ops/plan";
import type { Check } from "../protocol";
import type { Op } from "../trace/trace";
import type { TraceFolder } from "../trace/trace-folder";
import { type Aligned, alignTensors, argumentOf, callOf, recordedResults } from "./recorded";
import { Referee } from "./referee";
import { uncheckable, unchecked, uncheckedBy } from "./unchecked";
import { judgeLane, judgeRecorded } from "./verdict";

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
  affords: (plan: Plan) => boolean = () => true,
): Promise<OpOutcome> {
  const obstacle = uncheckable(op);
  if (obstacle) return skippedOutcome(others, obstacle);
  const call = callOf(folder.trace, op, (value) => argumentOf(value, folder.regionBytes));
  try {
    const { backend } = engine.reference;
    const plan = await planOn(backend, call, { precise: true });
    if (!affords(plan)) {
      return skippedOutcome(others, unchecked("over budget", "It is too large to check unasked."));
    }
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
        const results = alignTensors(op, await lane.run(call));
        const check = await judgeLane(results, recorded, recordedCheck, referee, id === "webgpu");
        return [id, { check: id === op.lane ? { ...check, repeat: true } : check, results }];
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
