/** The signatures that many of the API's functions share, and the overloads that they pick. */
import { inspect } from "node:util";
import type { Tensor } from "../api/tensor";
import type { Operand, OutOptions, ValuesAndIndices } from "../api/types";
import { aten, dispatch, type Keywords, type OpArgument } from "./dispatch";
import { isTensor } from "./handles";
import { bind } from "./options";

/** The API's name for an ATen op, for messages. */
export function apiName(op: string): string {
  return op.replace(/^_|\..*/g, "").replace(/_([a-z])/g, (_, letter) => letter.toUpperCase());
}

/** Dispatches `overload`, or its `out=` twin, which ATen mostly names after it. */
export function atenOut(
  overload: string,
  args: readonly OpArgument[],
  kwargs: Keywords,
  outName = overload.endsWith(".default") ? "out" : `${overload.split(".")[1]}_out`,
): Tensor {
  return aten(kwargs.out ? `${overload.split(".")[0]}.${outName}` : overload, args, kwargs);
}

/** For a function whose only option is `out`. */
export function withOut(
  overload: string,
  args: readonly OpArgument[],
  options: OutOptions | undefined,
  outName?: string,
): Tensor {
  return atenOut(overload, args, bind(apiName(overload), [options], [], ["out"]), outName);
}

/** All the tensors that an overload returns. */
export function atenList(overload: string, args: readonly OpArgument[], kwargs?: Keywords) {
  return dispatch(`aten.${overload}`, args, kwargs).outputs.filter(isTensor);
}

/** For overloads such as "max.dim", whose `out=` twin calls its two outputs `outKeywords`. */
export function valuesAndIndices(
  overload: string,
  args: readonly OpArgument[],
  { out, ...kwargs }: Keywords,
  outName: string,
  outKeywords = ["values", "indices"],
): ValuesAndIndices {
  const [op] = overload.split(".");
  if (out !== undefined && !(Array.isArray(out) && out.length === 2)) {
    throw new TypeError(`${apiName(op)} gives two tensors, so out must be [values, indices].`);
  }
  const targets = out && { [outKeywords[0]]: out[0], [outKeywords[1]]: out[1] };
  const results = atenList(out ? `${op}.${outName}` : overload, args, { ...kwargs, ...targets });
  const [values, indices] = results;
  const text = () => `torch.return_types.${op}(\nvalues=${values},\nindices=${indices})`;
  return Object.defineProperties(results, {
    values: { value: values },
    indices: { value: indices },
    toString: { value: text },
    [inspect.custom]: { value: text },
  }) as unknown as ValuesAndIndices;
}

export function unary(op: string): (input: Tensor, options?: OutOptions) => Tensor {
  return (input, options) => withOut(`${op}.default`, [input], options);
}

export function unaryInPlace(op: string): (input: Tensor) => Tensor {
  return (input) => aten(`${op}_.default`, [input]);
}

/** For ops whose second operand must be a tensor. */
export function ofTwoTensors(
  op: string,
): (input: Tensor, other: Tensor, options?: OutOptions) => Tensor {
  return (input, other, options) => withOut(`${op}.default`, [input, other], options);
}

export function ofTwoTensorsInPlace(op: string): (input: Tensor, other: Tensor) => Tensor {
  return (input, other) => aten(`${op}_.default`, [input, other]);
}

export function kindOf(operand: unknown): "Tensor" | "Scalar" {
  return isTensor(operand) ? "Tensor" : "Scalar";
}

/** For ops with a `.Tensor` and a `.Scalar` overload. */
export function binary(
  op: string,
): (input: Tensor, other: Operand, options?: OutOptions) => Tensor {
  return (input, other, options) => withOut(`${op}.${kindOf(other)}`, [input, other], options);
}

export function binaryInPlace(op: string): (input: Tensor, other: Operand) => Tensor {
  return (input, other) => aten(`${op}_.${kindOf(other)}`, [input, other]);
}
