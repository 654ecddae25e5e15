/** A float became an integer that does not stand for it: out of range, not finite, or cut to nothing. */
import { integerRange } from "../../kernels/dtype";
import { coordinatesOf } from "../../kernels/layout";
import { elementText, roundedText } from "../inspect/number-text";
import type { Analysis, Rule, Suspicion } from "./analysis";
import { bySteps, repeatsOf } from "./evidence/loops";
import type { Arrival } from "./evidence/outcomes";
import { atText, blame, chainOf, outcomeText, severityOf, shareText } from "./evidence/wording";
import { type Cast, castBy } from "./integers/casts";
import { lostFractionsIn } from "./integers/lost-fractions";
import { type BadCast, mayBeOutOfRange, outOfRangeIn } from "./integers/out-of-range";
import { bitsOf } from "./integers/ranges";
import { triesOf } from "./integers/tries";
import { limitsText, wholeText } from "./integers/wording";

interface Words {
  title: string;
  reason: string;
  fix: string;
}

function outOfRangeWords({ cast: { dtype }, converted, worst }: BadCast): Words {
  const title = `Invalid cast to ${dtype}`;
  const varies = "so the result is undefined and can differ between devices";
  if (!Number.isFinite(converted.before[worst])) {
    const fix = "Mend what made the value, or replace or mask non-finite values before the cast.";
    return { title, reason: `No integer stands for it, ${varies}.`, fix };
  }
  const { min, max } = integerRange(dtype);
  // The limits of wider dtypes round up in float32, so a clamp to them would still overflow.
  const fix =
    bitsOf(dtype) <= 16
      ? `Clamp before the cast, \`.clamp(${min}, ${max})\`, or use a wider dtype.`
      : `Scale the values down before the cast, or keep them ${bitsOf(dtype) < 64 ? "in int64" : "as floats"}.`;
  return { title, reason: `That is outside ${limitsText(dtype)}, ${varies}.`, fix };
}

function lostFractionWords({ cast: { dtype, isExplicit } }: BadCast): Words {
  const title = `Fractions lost in ${dtype}`;
  if (!isExplicit) {
    const fix = "Give the destination a float dtype, or round first if whole numbers are meant.";
    return { title, reason: "A value takes the dtype of the tensor that it is put in.", fix };
  }
  const fix =
    dtype === "uint8"
      ? "Scale to the dtype's range first, as in `x.mul(255).round()` for an image in [0, 1]."
      : "Keep the values as floats, or scale, round or threshold them before the cast.";
  return { title, reason: "No value is larger than 1, so every fraction became 0.", fix };
}

function suspicionOf(
  { trace, flow }: Analysis,
  { bad, arrival }: { bad: BadCast[]; arrival: Arrival },
  wordsOf: (first: BadCast) => Words,
): Suspicion {
  const [{ cast, converted, count, worst }] = bad;
  const { title, reason, fix } = wordsOf(bad[0]);
  const [before, after] = [Number(converted.before[worst]), converted.after[worst]];
  const at = coordinatesOf(converted.shape, worst);
  const share = shareText(count, converted.before.length);
  const cause = `${roundedText(before)}${atText(at)} became ${wholeText(after)}${share}`;
  const origins = bad.map((each) => each.cast.op);
  return {
    rule: "invalid-cast",
    severity: severityOf(arrival),
    ...blame(cast.op),
    message: `${title}. ${cause}. ${reason} ${outcomeText(trace, arrival)}`,
    fix,
    chain: chainOf(trace, { ...arrival, path: [cast.op, ...arrival.path.slice(1)] }, cause),
    element: {
      at,
      dtype: cast.dtype,
      value: elementText(after, cast.dtype),
      inputs: [elementText(before, cast.source?.dtype ?? "float64")],
    },
    repeats: repeatsOf(trace, origins),
    spoils: [...flow.downstream(origins).keys()],
  };
}

export const invalidCast: Rule = async (analysis) => {
  const casts = new Map(
    analysis.ops.flatMap((op) => {
      const cast = castBy(analysis.trace, op);
      return cast ? [[op, cast] as const] : [];
    }),
  );
  const suspicions: Suspicion[] = [];
  for (const step of bySteps(casts.keys())) {
    const tried = (ops: typeof step) => triesOf(ops).map((op) => casts.get(op) as Cast);
    const suspects = step.filter((op) => mayBeOutOfRange(casts.get(op) as Cast));
    const invalid = suspects.length > 0 && (await outOfRangeIn(analysis, tried(suspects)));
    const lost = !invalid && lostFractionsIn(analysis, tried(step));
    if (invalid) suspicions.push(suspicionOf(analysis, invalid, outOfRangeWords));
    if (lost) suspicions.push(suspicionOf(analysis, lost, lostFractionWords));
  }
  return suspicions;
};
