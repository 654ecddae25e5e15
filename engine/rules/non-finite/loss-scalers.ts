/** A loss scaler raises its scale until gradients overflow, and then skips that step. */
import { wroteNonFinite } from "../../trace/non-finite";
import type { Op } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { stepKey } from "../evidence/loops";
import { birthAt } from "./births";
import { nonFiniteWrittenBy } from "./contents";
import { spreadOf } from "./spread";
import { testsFiniteness } from "./symptoms";

function recovers({ ops }: Analysis, op: Op): boolean {
  const key = stepKey(op);
  const later = ops.filter(({ index, name }) => index > op.index && name === op.name);
  return later.some((each) => stepKey(each) === key && !wroteNonFinite(each));
}

/** The ops that carry this backward op's bad values, if a scaler dealt with them. Otherwise none. */
export async function caughtByScaler(analysis: Analysis, op: Op): Promise<Op[]> {
  const { reach, ends } = spreadOf(analysis, { op, made: nonFiniteWrittenBy(op) });
  const carriers = [...reach.keys()];
  const readers = [...carriers, ...ends.keys()];
  const isChecked = readers.some(({ name }) => name.includes("_amp_foreach_non_finite_check"));
  if (!isChecked && !readers.some(testsFiniteness)) return [];
  const birth = await birthAt(analysis, op);
  const isOverflow = birth?.kind === "overflow";
  // No scale mends the gradient of sqrt at 0, so there the scaler skips every step.
  if (isChecked) return isOverflow || !birth?.at || recovers(analysis, op) ? carriers : [];
  // One written by hand tests the gradients, keeps them from the parameters, and does better later.
  const differentiated = new Set(analysis.ops.map(({ backward }) => backward?.forward));
  const isFedBack = carriers.some(({ index }) => differentiated.has(index));
  return isOverflow && !isFedBack && recovers(analysis, op) ? carriers : [];
}
