import { aten, type Keywords } from "../../runtime/dispatch";
import { isTensor } from "../../runtime/handles";
import { bind } from "../../runtime/options";
import {
  atenOut,
  binary,
  binaryInPlace,
  kindOf,
  unary,
  unaryInPlace,
  withOut,
} from "../../runtime/signatures";
import type { Tensor } from "../tensor";
import type { AlphaOptions, DivOptions, Operand, OutOptions, ValueOptions } from "../types";

function withKeywords(
  overload: string,
  operands: Operand[],
  options: unknown,
  keywords: string[],
): Tensor {
  const [name] = overload.split(".");
  return atenOut(overload, operands, bind<Keywords>(name, [options], [], keywords), "out");
}

function quotient(
  op: string,
  operands: Operand[],
  { roundingMode, out }: DivOptions & OutOptions,
): Tensor {
  if (!roundingMode) return atenOut(`${op}.Tensor`, operands, { out }, "out");
  return atenOut(`${op}.Tensor_mode`, operands, { rounding_mode: roundingMode, out }, "out_mode");
}

/** `input + alpha * other`, with broadcasting. */
export const add = (input: Operand, other: Operand, options?: AlphaOptions & OutOptions): Tensor =>
  withKeywords("add.Tensor", [input, other], options, ["alpha", "out"]);

/** `add` in place. */
export const add_ = (input: Tensor, other: Operand, options?: AlphaOptions): Tensor =>
  withKeywords("add_.Tensor", [input, other], options, ["alpha"]);

/** `input - alpha * other`, with broadcasting. */
export const sub = (input: Operand, other: Operand, options?: AlphaOptions & OutOptions): Tensor =>
  withKeywords("sub.Tensor", [input, other], options, ["alpha", "out"]);

/** `sub` in place. */
export const sub_ = (input: Tensor, other: Operand, options?: AlphaOptions): Tensor =>
  withKeywords("sub_.Tensor", [input, other], options, ["alpha"]);

/** `other - alpha * input`. `x.rsub(1)` is Python's `1 - x`. */
export const rsub = (input: Tensor, other: Operand, options?: AlphaOptions): Tensor =>
  withKeywords(`rsub.${kindOf(other)}`, [input, other], options, ["alpha"]);

/** `input * other`, with broadcasting. */
export const mul = (input: Operand, other: Operand, options?: OutOptions): Tensor =>
  withOut("mul.Tensor", [input, other], options, "out");

/** `mul` in place. */
export const mul_ = (input: Tensor, other: Operand): Tensor => aten("mul_.Tensor", [input, other]);

/** `input / other`, with broadcasting. Integers give floats, unless there is a `roundingMode`. */
export const div = (input: Operand, other: Operand, options?: DivOptions & OutOptions): Tensor =>
  quotient("div", [input, other], bind("div", [options], [], ["roundingMode", "out"]));

/** `div` in place. */
export const div_ = (input: Tensor, other: Operand, options?: DivOptions): Tensor =>
  quotient("div_", [input, other], bind("div_", [options], [], ["roundingMode"]));

/** Python's `input // other`: the quotient, rounded downwards. */
export const floorDivide = (input: Operand, other: Operand, options?: OutOptions): Tensor =>
  withOut("floor_divide.default", [input, other], options);

/** `floorDivide` in place. */
export const floorDivide_ = (input: Tensor, other: Operand): Tensor =>
  aten("floor_divide_.Tensor", [input, other]);

/** Python's `input % other`. The result has the sign of `other`. */
export const remainder = binary("remainder");

/** `remainder` in place. */
export const remainder_ = binaryInPlace("remainder");

/** JavaScript's `input % other`. The result has the sign of `input`. */
export const fmod = binary("fmod");

/** `fmod` in place. */
export const fmod_ = binaryInPlace("fmod");

/** `-input`. */
export const neg = unary("neg");

/** `neg` in place. */
export const neg_ = unaryInPlace("neg");

/** `input` to the power of `exponent`. Either may be a number. */
export function pow(input: Operand, exponent: Operand, options?: OutOptions): Tensor {
  const overload = isTensor(input) ? `Tensor_${kindOf(exponent)}` : "Scalar";
  return withOut(`pow.${overload}`, [input, exponent], options);
}

/** `pow` in place. */
export const pow_ = (input: Tensor, exponent: Operand): Tensor =>
  aten(`pow_.${kindOf(exponent)}`, [input, exponent]);

/** Each element times itself. */
export const square = (input: Tensor, options?: OutOptions): Tensor => pow(input, 2, options);

/** `square` in place. */
export const square_ = (input: Tensor): Tensor => pow_(input, 2);

/** `input + weight * (end - input)`. */
export const lerp = (input: Tensor, end: Tensor, weight: Operand, options?: OutOptions): Tensor =>
  withOut(`lerp.${kindOf(weight)}`, [input, end, weight], options);

/** `lerp` in place. */
export const lerp_ = (input: Tensor, end: Tensor, weight: Operand): Tensor =>
  aten(`lerp_.${kindOf(weight)}`, [input, end, weight]);

/** `input + value * tensor1 * tensor2`. */
export const addcmul = (
  input: Tensor,
  tensor1: Tensor,
  tensor2: Tensor,
  options?: ValueOptions & OutOptions,
): Tensor => withKeywords("addcmul.default", [input, tensor1, tensor2], options, ["value", "out"]);

/** `addcmul` in place. */
export const addcmul_ = (
  input: Tensor,
  tensor1: Tensor,
  tensor2: Tensor,
  options?: ValueOptions,
): Tensor => withKeywords("addcmul_.default", [input, tensor1, tensor2], options, ["value"]);

/** `input + value * tensor1 / tensor2`. */
export const addcdiv = (
  input: Tensor,
  tensor1: Tensor,
  tensor2: Tensor,
  options?: ValueOptions & OutOptions,
): Tensor => withKeywords("addcdiv.default", [input, tensor1, tensor2], options, ["value", "out"]);

/** `addcdiv` in place. */
export const addcdiv_ = (
  input: Tensor,
  tensor1: Tensor,
  tensor2: Tensor,
  options?: ValueOptions,
): Tensor => withKeywords("addcdiv_.default", [input, tensor1, tensor2], options, ["value"]);
