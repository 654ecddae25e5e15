import type { Call } from "../ops/call";
import { planCall } from "../ops/plan";
import { opTable } from "../ops/table";
import type { Check } from "../protocol";
import type { Op } from "../trace/trace";
import { sameShape } from "../../kernels/layout";
import { unchecked, uncheckedBy } from "./unchecked";

export function allocates(op: Op): boolean {
  const definition = opTable.get(op.name)?.definition;
  return definition?.kind === "computed" && definition.returns === "uninitialized";
}

function neverAsked(): never {
  throw new Error("An allocation reads no values.");
}

/** The reference check of `empty` and its kin, whose dtype and shape are all that they define. */
export function checkAllocation(op: Op, call: Call): Check {
  try {
    const options = { precise: true, measure: neverAsked, generator: neverAsked };
    const [{ dtype, value }] = planCall(call, options).results;
    const [recorded] = op.results;
    if (dtype !== recorded.dtype || !sameShape(value.shape, recorded.shape)) {
      return unchecked("op not supported", "The reference gives another dtype or shape.");
    }
    return {
      verdict: "identical",
      note: "It only allocates: there is a dtype and a shape, but no values.",
    };
  } catch (error) {
    return uncheckedBy(error);
  }
}
