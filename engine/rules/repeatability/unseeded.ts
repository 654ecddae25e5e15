/** The script ended on a comparison of two runs of one line, which draws from an unseeded generator. */
import type { Op } from "../../trace/trace";
import type { Analysis, Suspicion } from "../analysis";
import { failedAnAssertion, mismatchesIn, mismatchLink } from "../evidence/comparisons";
import { stepKey } from "../evidence/loops";
import { lineText } from "../evidence/places";
import { blame, linkAt, opText } from "../evidence/wording";

function isUnseeded({ draw }: Op): boolean {
  return draw !== undefined && "seeded" in draw.before && !draw.before.seeded;
}

export function unseededDraws(analysis: Analysis): Suspicion[] {
  const { trace, lineage, flow } = analysis;
  if (!failedAnAssertion(trace) || !analysis.ops.some(isUnseeded)) return [];
  const mismatch = mismatchesIn(lineage).find(({ fatal }) => fatal);
  if (!mismatch) return [];
  const [left, right] = mismatch.ownDraws.map((draws) => draws.filter(isUnseeded));
  const steps = new Set(right.map(stepKey));
  const draw = left.find((op) => steps.has(stepKey(op)));
  if (!draw) return [];
  const origin = `${opText(trace, draw)} draws from a generator that was never seeded`;
  const isDropout = /dropout/.test(draw.name + draw.scope?.library?.function);
  const seeding = draw.draw?.generator.isDefault
    ? "Seed the default generator with the same number before each of the two runs."
    : "Seed that generator itself before each run: seeding the default one does not reach it.";
  return [
    {
      rule: "nondeterminism",
      severity: "error",
      ...blame(draw),
      message: `Unseeded random numbers. ${origin}, once for each side of the comparison on ${lineText(mismatch.site, draw.site)}. So the sides differ, which ends the script.`,
      fix: isDropout
        ? `Call \`eval()\` on the model to switch dropout off. Or: ${seeding}`
        : seeding,
      chain: [linkAt(draw.site, origin, draw), mismatchLink(mismatch)],
      spoils: [...flow.downstream([...left, ...right]).keys()],
      follows: [...left, ...right],
    },
  ];
}
