import { aten, dispatch } from "../../runtime/dispatch";
import { isTensor } from "../../runtime/handles";
import type { Tensor } from "../tensor";
import type { Operand } from "../types";

function compare(name: string, input: Tensor, other: Operand): Tensor {
  return aten(`${name}.${isTensor(other) ? "Tensor" : "Scalar"}`, [input, other]);
}

/** `input == other` for each element, as a bool tensor. */
export const eq = (input: Tensor, other: Operand): Tensor => compare("eq", input, other);

/** `input != other` for each element, as a bool tensor. */
export const ne = (input: Tensor, other: Operand): Tensor => compare("ne", input, other);

/** `input < other` for each element, as a bool tensor. */
export const lt = (input: Tensor, other: Operand): Tensor => compare("lt", input, other);

/** `input <= other` for each element, as a bool tensor. */
export const le = (input: Tensor, other: Operand): Tensor => compare("le", input, other);

/** `input > other` for each element, as a bool tensor. */
export const gt = (input: Tensor, other: Operand): Tensor => compare("gt", input, other);

/** `input >= other` for each element, as a bool tensor. */
export const ge = (input: Tensor, other: Operand): Tensor => compare("ge", input, other);

/** Whether the two have the same shape and the same elements. NaN equals nothing. */
export const equal = (input: Tensor, other: Tensor): boolean =>
  dispatch("aten.equal.default", [input, other]).scalar === true;
