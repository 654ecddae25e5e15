import { counted, type LossView } from "../../engine/protocol";
import { numberText } from "../wording";

/** What a cast lost, in a sentence or two. */
export function lossText(loss: LossView): string {
  const { elements, changed, largestError, overflowed, flushed, measured, count, missing } = loss;
  if (measured === 0) return `Loss not measured. ${missing}`;
  const parts = [
    `${numberText(changed)} of ${counted(elements, "element")} changed`,
    overflowed > 0 && `${numberText(overflowed)} overflowed`,
    flushed > 0 && `${numberText(flushed)} flushed to zero`,
    largestError !== null && `largest ${overflowed > 0 ? "other " : ""}error ${largestError}`,
  ];
  const sentence = changed === 0 ? "Nothing lost" : parts.filter(Boolean).join(", ");
  if (measured === count) return `${sentence}.`;
  return `${sentence}, in ${numberText(measured)} of ${counted(count, "cast")}. ${missing}`;
}
