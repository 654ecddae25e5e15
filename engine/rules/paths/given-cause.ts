/** Why numbers that the script typed in or loaded differ from those that it computed. */
import { roundedText } from "../../inspect/number-text";
import { largestFinite } from "../../replay/compare";
import type { Analysis } from "../analysis";
import { explainArithmetic } from "../arithmetic/explain";
import { linkAt } from "../evidence/wording";
import { type Cause, stepText } from "./cause";
import { type Judgement, usualShare } from "./judgement";
import { toleranceFix } from "./rounding-cause";
import { narrowestOf, roundoffOf } from "./tolerance";

/** What a print of a tensor keeps of a number. */
const PRINTED_STEP = 1e-4;

/** `given` is a side that the script typed in or loaded. Null where it is not near the other. */
export async function givenCause(
  analysis: Analysis,
  judgement: Judgement,
  given: number,
): Promise<Cause | null> {
  const { parting, sides, gap } = judgement;
  const side = 1 - given;
  const steps = parting.steps[side];
  const size = largestFinite(sides[side].recorded);
  const dtype = narrowestOf(sides.map((each) => each.dtype));
  const isUsual = gap <= usualShare(dtype) * size;
  const observed = sides[given].recorded;
  const withBias =
    steps.length > 1 ? await explainArithmetic(analysis, steps.slice(-2), observed) : null;
  const explanation = withBias ?? (await explainArithmetic(analysis, steps.slice(-1), observed));
  const isExplained = explanation !== null && explanation.fit !== "none";
  const isPrinted = gap <= PRINTED_STEP / 2 + roundoffOf(dtype) * size && gap < size / 100;
  if (!isUsual && !isPrinted && explanation?.fit !== "bit for bit") return null;

  const op = steps[steps.length - (withBias ? 2 : 1)];
  const name = stepText(analysis.trace, op);
  let why = `That is within the rounding of ${dtype}.`;
  if (isExplained) why = explanation.sentence;
  else if (!isUsual) why = "That is what printing to 4 decimals loses.";
  return {
    op,
    side,
    title: isExplained
      ? "The given tensor was rounded differently."
      : "The given tensor is within rounding.",
    text: `It was not computed in this run, and is up to ${roundedText(gap)} from the result of ${name}. ${why}`,
    fix: toleranceFix(analysis.trace, judgement),
    links: [linkAt(op.site, `${name} computes one side`, op)],
  };
}
