import type { Figures, SliceRequests, TensorRef, TensorRequests } from "../../protocol";
import type { Answers, Context } from "../context";
import { openTensor } from "../sources";
import { elementAt } from "./element";
import { figuresOf, figuresWithoutValues } from "./figures";
import { nextNonFinite } from "./next-non-finite";
import { pictureOf, tileOf } from "./plane";
import { saveSlice, sliceText } from "./slices";
import { missingReason } from "./value-source";

/** As far as the trace tells, for a tensor that could not be opened. */
function describe(context: Context, tensor: TensorRef): Pick<Figures, "dtype" | "shape"> {
  const unknown = { dtype: "unknown", shape: [] };
  switch (tensor.kind) {
    case "value":
      return context.folder.trace.value(tensor.value);
    case "lane":
      return context.folder.trace.op(tensor.op).results.at(tensor.output) ?? unknown;
    case "file":
      return unknown;
    case "difference":
      return { dtype: "float64", shape: describe(context, tensor.a).shape };
  }
}

export const tensorAnswers: Answers<keyof (TensorRequests & SliceRequests)> = {
  async figures(context, { tensor, whole }) {
    try {
      return await figuresOf(await openTensor(context, tensor), whole);
    } catch (error) {
      const missing = missingReason(error);
      const value = tensor.kind === "value" ? context.folder.trace.value(tensor.value) : undefined;
      return figuresWithoutValues(describe(context, tensor), missing, value);
    }
  },
  async picture(context, params) {
    return pictureOf(await openTensor(context, params.tensor), params);
  },
  async tile(context, { tensor, plane, window }) {
    return tileOf(await openTensor(context, tensor), plane, window);
  },
  async element(context, { tensor, at }) {
    return elementAt(await openTensor(context, tensor), at);
  },
  async nextNonFinite(context, { tensor, after, backwards }) {
    return nextNonFinite(await openTensor(context, tensor), after, backwards);
  },
  async sliceText(context, params) {
    return sliceText(await openTensor(context, params.tensor), params);
  },
  async saveSlice(context, params) {
    await saveSlice(await openTensor(context, params.tensor), params, params.path);
    return null;
  },
};
