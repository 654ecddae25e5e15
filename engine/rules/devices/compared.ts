/** The script set results from two devices side by side, and they differ. */
import { isFloat } from "../../../kernels/dtype";
import { sameShape } from "../../../kernels/layout";
import { roundedText } from "../../inspect/number-text";
import type { Op } from "../../trace/trace";
import type { Analysis, Suspicion } from "../analysis";
import { effectOn } from "../evidence/effect";
import { repeatsOf, stepKey } from "../evidence/loops";
import type { FailedTest } from "../paths/failed-tests";
import { isAccepted } from "./acceptance";
import { commonFields, type Disagreement, gapOf, spreadText } from "./disagreement";
import { Histories, precisionOf } from "./histories";
import { accountOf, errorOf, type Parting, partingFromCheck, partingFromTwin } from "./parting";
import { deviceOf, isOff } from "./placement";
import { flushes, withinRounding } from "./within-rounding";

/** How many pairs of results are read in search of the first that differ. */
const MOST_PAIRS = 500;
/** With no check to go by, a gap of more ULPs of the largest result than this is beyond rounding. */
const UNCHECKED_ULPS = 128;
/** A gap that is only printed is no news below this part of the largest result. */
const LEAST_PRINTED_GAP = 2e-5;

/** The first op that a check found beyond rounding, and that the other device does better. */
function firstOff(analysis: Analysis, histories: Histories): Parting | null {
  const narrowest = Math.min(...histories.precisions());
  const off = histories.own.flat().filter(isOff);
  for (const op of off.sort((a, b) => a.index - b.index).slice(0, MOST_PAIRS)) {
    // Beside a side in a narrower dtype, this op's error is not what sets them apart.
    if (precisionOf(op) > narrowest && precisionOf(op) < Infinity) continue;
    const twin = histories.twins.get(op);
    const isElsewhere = twin && deviceOf(analysis.trace, twin) !== deviceOf(analysis.trace, op);
    if (twin && !isElsewhere) continue;
    const isWorse = twin && (errorOf(op) ?? Infinity) > (errorOf(twin) ?? 0);
    const parting =
      (isWorse && partingFromTwin(analysis, op, twin)) || partingFromCheck(analysis, op);
    if (parting) return parting;
  }
  return null;
}

/** The first call that gave the two sides different results, if it ran on two devices. */
function firstUnequal(analysis: Analysis, { pairs }: Histories): Parting | null {
  const { trace } = analysis;
  for (const pair of pairs.slice(0, MOST_PAIRS)) {
    const [op, twin] = deviceOf(trace, pair[0]) === "cpu" ? pair.toReversed() : pair;
    const parting = partingFromTwin(analysis, op, twin);
    if (!parting) continue;
    return op.draw || deviceOf(trace, op) === parting.otherDevice ? null : parting;
  }
  return null;
}

function isJudged(op: Op): boolean {
  return [...op.checks.values()].some(({ check }) => check.verdict !== "unchecked");
}

async function beyondRounding(analysis: Analysis, parting: Parting, found: Disagreement) {
  const { trace, flow } = analysis;
  const { comparison, histories, effect } = found;
  const { op } = parting;
  const reach = flow.downstream([op]);
  const isMinor = effect.gap < Math.max(LEAST_PRINTED_GAP, 8 * 2 ** -precisionOf(op));
  if (comparison.how === "measured" && (isMinor || isAccepted(trace, reach))) return null;
  const { title, details, fix } = await accountOf(analysis, parting);
  const own = histories.own.flat();
  const onward = own.filter((each) => each !== op && reach.has(each));
  const spread =
    onward.length > 1
      ? ` The difference passes through ${roundedText(onward.length)} more ops.`
      : "";
  const alike = own.filter((each) => isOff(each) && stepKey(each) === stepKey(op));
  return {
    ...commonFields(analysis, parting, found),
    severity: comparison.fatal ? "error" : "warning",
    message: `${title} ${details}${spread} ${spreadText(op, found)}`,
    fix,
    repeats: op.scope ? undefined : repeatsOf(trace, alike),
    spoils: [...onward, ...own.filter(isOff), ...(comparison.op ? [comparison.op] : [])],
  } satisfies Suspicion;
}

/** Null where the devices are not why the sides differ. */
export async function comparedFinding(
  analysis: Analysis,
  comparison: FailedTest,
): Promise<Suspicion | null> {
  const histories = new Histories(analysis, comparison.sides);
  const [here, there] = histories.own.map((ops) =>
    [...new Set(ops.map((op) => deviceOf(analysis.trace, op)))].sort().join(),
  );
  if (here === there) return null;
  const [left, right] = comparison.sides.map((side) => analysis.read(side));
  const effect = left && right && sameShape(left.shape, right.shape) && effectOn(left, right);
  if (!effect) return null;
  if (!histories.driftCovers(gapOf(effect)) && !histories.areOneProgram()) return null;

  const found: Disagreement = { comparison, histories, values: [left, right], effect };
  const off = firstOff(analysis, histories);
  const parting = off ?? firstUnequal(analysis, histories);
  if (!parting) return null;
  // A NaN or an infinity that came later has a cause of its own.
  if (effect.nonFinite > 0 && parting.effect.nonFinite === 0 && !flushes(parting)) return null;
  const isFar = parting.effect.gap > UNCHECKED_ULPS * 2 ** -Math.min(...histories.precisions());
  const seemsOff = isFar && !isJudged(parting.op) && isFloat(parting.result.dtype);
  if (off || seemsOff) return beyondRounding(analysis, parting, found);
  if (comparison.how === "measured" || histories.own.flat().some(isOff)) return null;
  return withinRounding(analysis, parting, found);
}
