import {
  boundText,
  type Closeness,
  counted,
  type Language,
  type Measure,
  type Nearness,
} from "../../engine/protocol";
import { numberText, roughly } from "../wording";

export const MEASURE_NAMES: Record<Measure, string> = {
  absolute: "absolute",
  relative: "relative",
  ulps: "ULPs",
};

export function nearnessText({ a, b }: Nearness): string {
  const largest =
    a.largest === b.largest
      ? `Both are off by at most ${roughly(a.largest)}.`
      : `A is off by at most ${roughly(a.largest)}, and B by at most ${roughly(b.largest)}.`;
  const counts = `A is nearer in ${counted(a.nearerIn, "element")}, and B in ${numberText(b.nearerIn)}.`;
  return `${largest} ${counts}`;
}

/** A call that passes, with the tensors named `a` and `b`. */
export function assertionText(
  { equalNan, ignoreDtype, inFloat64 }: Closeness,
  { rtol, atol }: Closeness["tolerances"][number],
  language: Language,
): string {
  const tensors = inFloat64 ? "a.double(), b.double()" : "a, b";
  if (language === "python") {
    const options = [`rtol=${boundText(rtol)}`, `atol=${boundText(atol)}`];
    if (equalNan) options.push("equal_nan=True");
    if (ignoreDtype) options.push("check_dtype=False");
    return `torch.testing.assert_close(${tensors}, ${options.join(", ")})`;
  }
  const options = [`rtol: ${boundText(rtol)}`, `atol: ${boundText(atol)}`];
  if (equalNan) options.push("equalNan: true");
  if (ignoreDtype) options.push("checkDtype: false");
  return `torch.testing.assertClose(${tensors}, { ${options.join(", ")} })`;
}
