/** Two devices' results that the script compared, and what every finding about them holds. */
import type { HostTensor } from "../../../kernels/elements";
import { distance } from "../../replay/compare";
import type { Op } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { mismatchLink } from "../evidence/comparisons";
import type { Effect } from "../evidence/effect";
import { lineText } from "../evidence/places";
import { blame, linkAt } from "../evidence/wording";
import type { FailedTest } from "../paths/failed-tests";
import type { Histories } from "./histories";
import { differenceText, elementOf, type Parting, sizeText } from "./parting";

export interface Disagreement {
  readonly comparison: FailedTest;
  readonly histories: Histories;
  readonly values: readonly [HostTensor, HostTensor];
  /** Between the two sides. */
  readonly effect: Effect;
}

export function gapOf({ worst }: Effect): number {
  return distance(worst.faulty, worst.mended);
}

export function spreadText(from: Op, { comparison, effect }: Disagreement): string {
  const where = lineText(comparison.site, from.site);
  const ending = comparison.fatal ? ", which ends the script" : "";
  const extent =
    effect.nonFinite > 0 ? "in which elements are finite" : `by up to ${sizeText(gapOf(effect))}`;
  return `The two sides compared on ${where} differ ${extent}${ending}.`;
}

export function commonFields(analysis: Analysis, parting: Parting, { comparison }: Disagreement) {
  const { op, twin, otherDevice } = parting;
  const origin = linkAt(op.site, differenceText(analysis.trace, parting), op);
  const twinLinks = twin ? [linkAt(twin.site, `the same call runs on ${otherDevice}`, twin)] : [];
  return {
    rule: "device-divergence",
    ...blame(op),
    element: elementOf(analysis, parting),
    chain: [origin, ...twinLinks, mismatchLink(comparison)],
    follows: twin ? [twin] : [],
  };
}
