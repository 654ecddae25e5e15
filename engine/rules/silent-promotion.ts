/** An op chose a dtype that the script did not ask for, and that lost digits or failed later. */
import type { Rule } from "./analysis";
import { suspicionOf } from "./precision/loss";
import { promotedDigits } from "./precision/promoted-digits";
import { promotedFailure } from "./precision/promoted-failure";

export const silentPromotion: Rule = async (analysis) => {
  const losses = await promotedDigits(analysis);
  return [
    ...losses.map((loss) => suspicionOf(analysis, "silent-promotion", loss)),
    ...promotedFailure(analysis),
  ];
};
