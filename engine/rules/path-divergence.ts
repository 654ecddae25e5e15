/** Two routes to one result disagree: in the script's own comparison, or as compiled and eager code. */
import { elementText, roundedText } from "../inspect/number-text";
import type { ChainLink, Severity } from "../protocol";
import type { Op } from "../trace/trace";
import type { Analysis, Rule, Suspicion } from "./analysis";
import { mismatchLink } from "./evidence/comparisons";
import { effectOn } from "./evidence/effect";
import { bySteps, repeatsOf } from "./evidence/loops";
import { lineText } from "./evidence/places";
import { atText, linkAt, outcomeText, severityOf } from "./evidence/wording";
import { type Diagnosis, diagnoseTest, diagnoseTwin, differsFromTwin } from "./paths/diagnosis";
import { type FailedTest, failedTestsIn } from "./paths/failed-tests";

const MOST_LINES = 32;

interface Symptom {
  readonly severity: Severity;
  readonly text: string;
  readonly link: ChainLink;
}

function suspicionOf({ judgement, cause }: Diagnosis, symptom: Symptom): Suspicion {
  const [blamed, other] = [cause.side, 1 - cause.side].map((side) => judgement.sides[side]);
  const worst = effectOn(blamed.recorded, other.recorded)?.worst;
  const history = judgement.parting.own.flat();
  return {
    rule: "path-divergence",
    severity: symptom.severity,
    file: cause.op.site.file,
    line: cause.op.site.line,
    // Findings fold in the order of their ops, and a fault anywhere in either history comes first.
    op: history.reduce((last, op) => Math.max(last, (op.twinOf ?? op).index), 0),
    message: `${cause.title} ${cause.text} ${symptom.text}`,
    fix: cause.fix,
    chain: [...cause.links, symptom.link],
    element: worst && {
      at: worst.at,
      dtype: blamed.value.dtype,
      value: elementText(worst.faulty, blamed.value.dtype),
      expected: elementText(worst.mended, other.value.dtype),
    },
    spoils: [],
    follows: history,
  };
}

function testSymptom(test: FailedTest, { judgement, cause, isFault }: Diagnosis): Symptom {
  const [first, second] = judgement.sides;
  const at = atText(effectOn(first.recorded, second.recorded)?.worst.at ?? []);
  const where = lineText(test.site, cause.op.site);
  const ending = test.fatal ? ", which ends the script" : "";
  const severity = isFault && test.how === "failed" ? "warning" : "note";
  return {
    severity: test.fatal ? "error" : severity,
    text: `The comparison on ${where} finds a gap of ${roundedText(judgement.gap)}${at}${ending}.`,
    link: mismatchLink(test),
  };
}

/** Null where nobody would want to hear of it. */
function twinSymptom(analysis: Analysis, call: Op, diagnosis: Diagnosis): Symptom | null {
  const { judgement, cause, isFault } = diagnosis;
  if (!isFault && judgement.sides.every(({ dtype }) => !/16/.test(dtype))) return null;
  const arrival = analysis.outcomes.reachedFrom(judgement.parting.own[0]);
  if (!arrival) return null;
  const gap = roundedText(judgement.gap);
  // Compiled code that is nearer the reference than eager code harms nobody, unless it drops a cast.
  const isHarmless =
    judgement.verdict.kind === "off" && judgement.verdict.side === 1 && cause.side === 1;
  if (isHarmless) return null;
  return {
    severity: isFault ? severityOf(arrival) : "note",
    text: `The call on ${lineText(call.site, cause.op.site)} is ${gap} from its eager twin.${isFault ? ` ${outcomeText(analysis.trace, arrival)}` : ""}`,
    link: linkAt(call.site, `the compiled call is ${gap} from its eager twin`, call),
  };
}

export const pathDivergence: Rule = async (analysis) => {
  const suspicions: Suspicion[] = [];
  const compared = new Set<Op>();
  for (const turns of failedTestsIn(analysis).slice(0, MOST_LINES)) {
    // Only a line's last turn can have ended the script.
    const test = turns.findLast(({ fatal }) => fatal) ?? turns[0];
    const diagnosis = await diagnoseTest(analysis, test);
    if (!diagnosis) continue;
    const repeats = repeatsOf(
      analysis.trace,
      test.fatal && test.op ? [test.op] : turns.flatMap(({ op }) => op ?? []),
    );
    suspicions.push({ ...suspicionOf(diagnosis, testSymptom(test, diagnosis)), repeats });
    for (const op of diagnosis.judgement.parting.own.flat()) compared.add(op.within ?? op);
  }
  for (const calls of bySteps(analysis.ops.filter(differsFromTwin)).slice(0, MOST_LINES)) {
    if (calls.some((call) => compared.has(call))) continue;
    const diagnosis = await diagnoseTwin(analysis, calls[0]);
    const symptom = diagnosis && twinSymptom(analysis, calls[0], diagnosis);
    if (!diagnosis || !symptom) continue;
    suspicions.push({
      ...suspicionOf(diagnosis, symptom),
      repeats: repeatsOf(analysis.trace, calls),
    });
  }
  return suspicions;
};
