import { aten, type Keywords } from "../../runtime/dispatch";
import { bind } from "../../runtime/options";
import type { Tensor } from "../tensor";
import type { AlphaOptions, Operand, OutOptions } from "../types";

function binary(name: string, operands: Operand[], options: unknown, keywords: string[]): Tensor {
  const kwargs = bind<Keywords>(name, [options], [], keywords);
  return aten(`${name}.${kwargs.out ? "out" : "Tensor"}`, operands, kwargs);
}

/** `input + alpha * other`, with broadcasting. */
export const add = (input: Tensor, other: Operand, options?: AlphaOptions & OutOptions): Tensor =>
  binary("add", [input, other], options, ["alpha", "out"]);

/** `add` in place. */
export const add_ = (input: Tensor, other: Operand, options?: AlphaOptions): Tensor =>
  binary("add_", [input, other], options, ["alpha"]);

/** `input - alpha * other`, with broadcasting. */
export const sub = (input: Tensor, other: Operand, options?: AlphaOptions & OutOptions): Tensor =>
  binary("sub", [input, other], options, ["alpha", "out"]);

/** `sub` in place. */
export const sub_ = (input: Tensor, other: Operand, options?: AlphaOptions): Tensor =>
  binary("sub_", [input, other], options, ["alpha"]);

/** `input * other`, with broadcasting. */
export const mul = (input: Tensor, other: Operand, options?: OutOptions): Tensor =>
  binary("mul", [input, other], options, ["out"]);

/** `mul` in place. */
export const mul_ = (input: Tensor, other: Operand): Tensor => aten("mul_.Tensor", [input, other]);

/** `input / other`, with broadcasting. Integers give floats. */
export const div = (input: Tensor, other: Operand, options?: OutOptions): Tensor =>
  binary("div", [input, other], options, ["out"]);

/** `div` in place. */
export const div_ = (input: Tensor, other: Operand): Tensor => aten("div_.Tensor", [input, other]);

/** `-input`. */
export const neg = (input: Tensor): Tensor => aten("neg.default", [input]);

/** `neg` in place. */
export const neg_ = (input: Tensor): Tensor => aten("neg_.default", [input]);
