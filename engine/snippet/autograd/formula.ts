/** How a derivative is written. */
import type { Tensor } from "../api/tensor";
import type { Operand, Scalar } from "../api/types";
import { aten } from "../runtime/dispatch";
import type { Gradients } from "./graph";

type TensorName =
  | "self"
  | "mat1"
  | "mat2"
  | "tensor1"
  | "tensor2"
  | "index"
  | "mask"
  | "source"
  | "src"
  | "target"
  | "query"
  | "key";

type NumberName = "dim0" | "dim1" | "dim2" | "start" | "step" | "reduction" | "offset";

/** An op's arguments under their names in ATen's schema, and its results. */
export interface Saved extends Record<TensorName, Tensor>, Record<NumberName, number> {
  /** The gradient of the first result. */
  g: Tensor;
  gradients: Gradients;
  result: Tensor;
  results: Tensor[];
  other: Operand;
  tensors: Tensor[];
  dim?: number;
  dims?: number | number[];
  keepdim?: boolean;
  [parameter: string]: Operand | string | undefined | readonly (Operand | null)[];
}

/** A list for a parameter that takes a list of tensors. Null stands for no contribution. */
type Gradient = Tensor | null | Gradients;

export interface Formula {
  /** In the schema's order. `dim>dims` gives the parameter `dim` the name `dims`. */
  readonly parameters: readonly string[];
  /** The parameters that it has a derivative for. */
  readonly differentiable: readonly string[];
  /** The gradients need not be un-broadcast or cast. */
  backward(saved: Saved, wanted: readonly string[]): Record<string, Gradient>;
  /** Its results alias its first argument. */
  readonly isView?: boolean;
  /** Otherwise only the first result is differentiable. */
  readonly everyResult?: boolean;
}

/** By an op's name, such as "add", or by an overload's, such as "max.dim", which comes first. */
export type Formulas = Record<string, Formula>;

export type Derivative = (saved: Saved) => Gradient;

/** One derivative for each differentiable parameter. */
export function formula(parameters: string, derivatives: Record<string, Derivative>): Formula {
  return {
    parameters: parameters.split(" "),
    differentiable: Object.keys(derivatives),
    backward: (saved, wanted) =>
      Object.fromEntries(wanted.map((name) => [name, derivatives[name](saved)])),
  };
}

/** For an op whose only differentiable parameter is its first, `self`. `rest` names the others. */
export function unary(derivative: Derivative, rest = ""): Formula {
  return formula(`self ${rest}`.trim(), { self: derivative });
}

/** For a backward op that gives several gradients at once, under a mask of those wanted. */
export function joint(
  parameters: string,
  differentiable: readonly string[],
  derivatives: (saved: Saved, mask: boolean[]) => Gradients,
): Formula {
  return {
    parameters: parameters.split(" "),
    differentiable,
    backward(saved, wanted) {
      const mask = differentiable.map((name) => wanted.includes(name));
      const gradients = derivatives(saved, mask);
      return Object.fromEntries(differentiable.map((name, i) => [name, gradients[i]]));
    },
  };
}

/** Reads no values, unlike `zeros_like` of a saved tensor. */
export function zeros(shape: readonly number[], { dtype, device }: Tensor): Tensor {
  return aten("zeros.default", [shape], { dtype, device });
}

/** `gradient` where `mask` holds, and zero elsewhere, even where the gradient is not finite. */
export function only(mask: Tensor, gradient: Tensor): Tensor {
  return aten("where.self", [mask, gradient, zeros([], gradient)]);
}

export function numberOf(scalar: Saved[string], fallback = NaN): number {
  if (scalar === undefined) return fallback;
  const given = scalar as Scalar;
  return typeof given === "object" ? given.value : Number(given);
}

export function scaled(gradient: Tensor, factor: Saved[string]): Tensor {
  return numberOf(factor, 1) === 1 ? gradient : gradient.mul(factor as Scalar);
}

/** Counted from the front. A 0-d tensor takes dimension 0 or -1. */
export function wrap(dim: number | undefined, { shape }: Tensor): number {
  const given = Number(dim ?? 0);
  return given < 0 ? given + Math.max(shape.length, 1) : given;
}
