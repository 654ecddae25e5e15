import type { DiffRequests, TensorRef } from "../../protocol";
import { BytesMissing } from "../../trace/tensor-reader";
import type { Answers, Context } from "../context";
import { openTensor } from "../sources";
import { checkNow } from "./check-now";
import { diffChoices } from "./choices";
import { compareSources } from "./compare";
import { errorCourse } from "./error-course";

/** Two sides can still be compared where the op has no reference. */
async function openReference(context: Context, reference: TensorRef | undefined) {
  try {
    return reference ? await openTensor(context, reference) : null;
  } catch (error) {
    if (error instanceof BytesMissing) return null;
    throw error;
  }
}

export const diffAnswers: Answers<keyof DiffRequests> = {
  async compare(context, params) {
    try {
      const a = await openTensor(context, params.a);
      const b = await openTensor(context, params.b);
      const reference = await openReference(context, params.reference);
      return await compareSources({ a, b, reference });
    } catch (error) {
      if (error instanceof BytesMissing) return { unavailable: error.message };
      throw error;
    }
  },
  diffChoices: ({ folder: { trace } }, { index }) => diffChoices(trace, trace.op(index)),
  errorCourse: ({ folder }, { buckets, unit }) => errorCourse(folder.trace, buckets, unit),
  checkNow: (context, { index }) => checkNow(context, context.folder.trace.op(index)),
};
