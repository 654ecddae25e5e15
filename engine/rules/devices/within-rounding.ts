/** The script's test of two devices failed, and neither device is wrong. */
import { isFloat } from "../../../kernels/dtype";
import { REFERENCE } from "../../lanes/engine-lane";
import type { Trace } from "../../trace/trace";
import type { Analysis, Suspicion } from "../analysis";
import { shortName } from "../evidence/dataflow";
import { opText } from "../evidence/wording";
import { narrowestOf, toleranceFor, toleranceText } from "../paths/tolerance";
import { commonFields, type Disagreement, spreadText } from "./disagreement";
import { differenceText, nearerText, type Parting } from "./parting";

/** Above this part of the largest result, a wider tolerance would make the test pointless. */
const LARGEST_TOLERANCE = 0.05;
const PICKS = /sort|topk|kthvalue|median|mode|max|min/;

interface Verdict {
  readonly title: string;
  readonly fix: string;
}

export function flushes({ op }: Parting): boolean {
  return op.checks.get(REFERENCE)?.check.note?.includes("subnormal") ?? false;
}

function verdictOnIntegers(trace: Trace, { op }: Parting): Verdict {
  if (PICKS.test(shortName(op))) {
    return {
      title: "The devices pick differently among equal elements, and both are right.",
      fix: "Compare the values rather than the indices, or sort with `stable` set to true.",
    };
  }
  return {
    title: `PyTorch leaves this result of ${opText(trace, op)} to the device.`,
    fix: "Keep its inputs where the op is defined: finite, and within the dtype's range.",
  };
}

function verdictOnFloats(trace: Trace, parting: Parting, found: Disagreement): Verdict | null {
  const { values, effect, histories } = found;
  const title = flushes(parting)
    ? "The GPU flushes float32 subnormals to zero."
    : "Both devices are within rounding.";
  const dtypes = histories.own.flat().flatMap(({ results }) => results.map(({ dtype }) => dtype));
  const isSmall = isFloat(values[0].dtype) && effect.gap <= LARGEST_TOLERANCE;
  const tolerance = isSmall && toleranceFor(...values, narrowestOf(dtypes));
  if (tolerance) {
    const bounds = toleranceText(tolerance, trace.start.language);
    return { title, fix: `Compare with a tolerance: \`${bounds}\` passes here.` };
  }
  // A large gap between two dtypes is the narrower one's doing, whichever device it is on.
  const [ours, theirs] = histories.precisions();
  if (ours !== theirs) return null;
  return {
    title: `${title} Later ops magnify the difference.`,
    fix: flushes(parting)
      ? "Scale the values so that they stay above 1.2e-38, or run this step on cpu."
      : "Compare earlier results with a tolerance, or compute in a wider dtype on both devices.",
  };
}

export function withinRounding(
  analysis: Analysis,
  parting: Parting,
  found: Disagreement,
): Suspicion | null {
  const { trace } = analysis;
  const { op, twin, result } = parting;
  const { comparison, histories } = found;
  // Integers from unequal inputs, or from an op that no check judged, prove no tie.
  const isTie =
    op.checks.get(REFERENCE)?.check.verdict !== "unchecked" &&
    twin &&
    histories.haveEqualInputs(op, twin);
  const verdict = isFloat(result.dtype)
    ? verdictOnFloats(trace, parting, found)
    : isTie && verdictOnIntegers(trace, parting);
  if (!verdict) return null;
  const flushed = flushes(parting) ? analysis.flow.downstream([op]).keys() : [];
  const sentences = [
    verdict.title,
    `${differenceText(trace, parting)}.`,
    isFloat(result.dtype) && nearerText(trace, parting),
    spreadText(op, found),
  ];
  return {
    ...commonFields(analysis, parting, found),
    severity: comparison.fatal ? "error" : "note",
    message: sentences.filter(Boolean).join(" "),
    fix: verdict.fix,
    spoils: [twin, comparison.op, ...flushed].filter((each) => each !== null),
    follows: histories.own.flat(),
  };
}
