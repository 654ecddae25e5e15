import {
  binary,
  binaryInPlace,
  ofTwoTensors,
  ofTwoTensorsInPlace,
  unary,
  unaryInPlace,
  withOut,
} from "../../runtime/signatures";
import { isTensor } from "../../runtime/handles";
import type { Tensor } from "../tensor";
import type { Operand, OutOptions } from "../types";

/** True where neither is zero. */
export const logicalAnd = ofTwoTensors("logical_and");

/** `logicalAnd` in place. */
export const logicalAnd_ = ofTwoTensorsInPlace("logical_and");

/** True where either is not zero. */
export const logicalOr = ofTwoTensors("logical_or");

/** `logicalOr` in place. */
export const logicalOr_ = ofTwoTensorsInPlace("logical_or");

/** True where exactly one is not zero. */
export const logicalXor = ofTwoTensors("logical_xor");

/** `logicalXor` in place. */
export const logicalXor_ = ofTwoTensorsInPlace("logical_xor");

/** True where the element is zero. */
export const logicalNot = unary("logical_not");

/** `logicalNot` in place. */
export const logicalNot_ = unaryInPlace("logical_not");

/** Python's `input & other`. */
export const bitwiseAnd = binary("bitwise_and");

/** `bitwiseAnd` in place. */
export const bitwiseAnd_ = binaryInPlace("bitwise_and");

/** Python's `input | other`. */
export const bitwiseOr = binary("bitwise_or");

/** `bitwiseOr` in place. */
export const bitwiseOr_ = binaryInPlace("bitwise_or");

/** Python's `input ^ other`. */
export const bitwiseXor = binary("bitwise_xor");

/** `bitwiseXor` in place. */
export const bitwiseXor_ = binaryInPlace("bitwise_xor");

/** Python's `~input`. */
export const bitwiseNot = unary("bitwise_not");

/** `bitwiseNot` in place. */
export const bitwiseNot_ = unaryInPlace("bitwise_not");

function shift(op: string, input: Tensor, other: Operand, options?: OutOptions): Tensor {
  return withOut(`${op}.${isTensor(other) ? "Tensor" : "Tensor_Scalar"}`, [input, other], options);
}

/** Python's `input << other`. */
export const bitwiseLeftShift = (input: Tensor, other: Operand, options?: OutOptions): Tensor =>
  shift("bitwise_left_shift", input, other, options);

/** `bitwiseLeftShift` in place. */
export const bitwiseLeftShift_ = (input: Tensor, other: Operand): Tensor =>
  shift("bitwise_left_shift_", input, other);

/** Python's `input >> other`. */
export const bitwiseRightShift = (input: Tensor, other: Operand, options?: OutOptions): Tensor =>
  shift("bitwise_right_shift", input, other, options);

/** `bitwiseRightShift` in place. */
export const bitwiseRightShift_ = (input: Tensor, other: Operand): Tensor =>
  shift("bitwise_right_shift_", input, other);
