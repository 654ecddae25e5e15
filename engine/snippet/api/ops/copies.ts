import { aten } from "../../runtime/dispatch";
import { isTensor } from "../../runtime/handles";
import { isContiguous } from "../inspection";
import type { Tensor } from "../tensor";
import type { Operand } from "../types";

/** A copy with a storage of its own. */
export const clone = (input: Tensor): Tensor => aten("clone.default", [input]);

/** The tensor itself if it is contiguous, and otherwise a copy that is. */
export function contiguous(input: Tensor): Tensor {
  if (isContiguous(input)) return input;
  return aten("clone.default", [input], { memory_format: "contiguous_format" });
}

/** Writes `source` into the tensor, broadcast and cast, from any device. */
export const copy_ = (input: Tensor, source: Tensor): Tensor =>
  aten("copy_.default", [input, source]);

/** Sets every element to one value. */
export const fill_ = (input: Tensor, value: Operand): Tensor =>
  aten(isTensor(value) ? "fill_.Tensor" : "fill_.Scalar", [input, value]);

/** Sets every element to 0. */
export const zero_ = (input: Tensor): Tensor => aten("zero_.default", [input]);
