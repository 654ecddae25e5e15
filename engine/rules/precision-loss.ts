/** Rounding that grew into a wrong result. */
import type { Rule, Suspicion } from "./analysis";
import { cancellations } from "./precision/cancellation";
import { inexactKernels } from "./precision/kernels";
import { crowdedLiterals } from "./precision/literals";
import { suspicionOf } from "./precision/loss";
import { lostComplements } from "./precision/lost-complement";
import { lostSteps } from "./precision/lost-step";
import { mergedValues } from "./precision/merging";
import { saturations } from "./precision/saturation";
import { stalls } from "./precision/stalls";

/** Where two blame one op, the earlier has the better account. */
const detectors = [
  stalls,
  lostSteps,
  inexactKernels,
  mergedValues,
  crowdedLiterals,
  saturations,
  lostComplements,
  cancellations,
];

export const precisionLoss: Rule = async (analysis) => {
  const suspicions: Suspicion[] = [];
  for (const detect of detectors) {
    const losses = await detect(analysis);
    suspicions.push(...losses.map((loss) => suspicionOf(analysis, "precision-loss", loss)));
  }
  return suspicions;
};
