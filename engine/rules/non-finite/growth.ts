/** Recognises an overflow that is only the end of a divergence. */
import type { Op } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { writtenBy } from "../evidence/dataflow";
import { stepKey } from "../evidence/loops";
import { largestIn } from "./contents";

const LEAST_TURNS = 2;
const LEAST_FACTOR = 100;

export interface Growth {
  readonly from: number;
  readonly to: number;
  readonly turns: number;
  /** The latest op that used a gradient, where the loop trains something. */
  readonly update: Op | undefined;
}

/** How the op's results grew over the earlier turns of its loop. Null if they leapt, or had none. */
export function growthBefore(analysis: Analysis, op: Op): Growth | null {
  const earlier = analysis.ops.filter(({ index }) => index < op.index);
  const key = stepKey(op);
  const shape = String(writtenBy(op).at(0)?.shape);
  const turns = earlier.filter((each) => each.name === op.name && stepKey(each) === key);
  const results = turns.flatMap((each) => writtenBy(each).slice(0, 1));
  const sizes = results.filter((result) => String(result.shape) === shape).map(largestIn);
  if (sizes.length < LEAST_TURNS) return null;
  const [from, before, to] = [sizes[0], ...sizes.slice(-2)];
  if (!(from > 0 && to > LEAST_FACTOR * from && before >= from)) return null;
  const backward = earlier.filter((each) => each.backward && each.index > turns[0].index);
  const update = backward
    .flatMap((each) => analysis.flow.consumersOf(each))
    .findLast((each) => !each.backward && each.index < op.index && each.scalar === undefined);
  return { from, to, turns: sizes.length, update };
}
