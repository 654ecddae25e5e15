import { defaultDtypes } from "../runtime/default-dtypes";
import { literal } from "../runtime/elements";
import { created, like, ofShape, TENSOR_OPTIONS, tensorOptions } from "../runtime/factories";
import { bind, checkedShape } from "../runtime/options";
import { dtypeOfItems, elementsFor, flattenData } from "../runtime/tensor-data";
import type { Tensor } from "./tensor";
import type { Scalar, Shape, TensorData, TensorOptions } from "./types";

/** A tensor of this data. Numbers give the default float dtype, and bigints the integer one. */
export function tensor(data: TensorData, options?: TensorOptions): Tensor {
  const { shape, items } = flattenData(data);
  const {
    dtype = dtypeOfItems(items),
    device = "cpu",
    requiresGrad = false,
  } = tensorOptions("tensor", options);
  return literal(elementsFor(dtype, items), { dtype, shape, device }).requiresGrad_(requiresGrad);
}

/** A tensor of zeros. */
export const zeros = (shape: Shape, options?: TensorOptions): Tensor =>
  ofShape("zeros.default", shape, options);

/** A tensor of ones. */
export const ones = (shape: Shape, options?: TensorOptions): Tensor =>
  ofShape("ones.default", shape, options);

/** A tensor whose elements are yet to be written. */
export const empty = (shape: Shape, options?: TensorOptions): Tensor =>
  ofShape("empty.memory_format", shape, options);

/** A tensor with one value everywhere. Its dtype follows as in `tensor`. */
export function full(shape: Shape, fillValue: Scalar, options?: TensorOptions): Tensor {
  const size = checkedShape("full", shape);
  const { dtype = dtypeOfItems(flattenData(fillValue).items), ...rest } = tensorOptions(
    "full",
    options,
  );
  return created("full.default", [size, fillValue], { dtype, ...rest });
}

/** Zeros with the shape, dtype and device of `input`. */
export const zerosLike = (input: Tensor, options?: TensorOptions): Tensor =>
  like("zeros", input, options);

/** Ones with the shape, dtype and device of `input`. */
export const onesLike = (input: Tensor, options?: TensorOptions): Tensor =>
  like("ones", input, options);

/** An unwritten tensor with the shape, dtype and device of `input`. */
export const emptyLike = (input: Tensor, options?: TensorOptions): Tensor =>
  like("empty", input, options);

/** One value everywhere, with the shape, dtype and device of `input`. */
export const fullLike = (input: Tensor, fillValue: Scalar, options?: TensorOptions): Tensor =>
  created("full_like.default", [input, fillValue], tensorOptions("fullLike", options));

/**
 * The numbers from `start` up to but not including `end`; with one number, from 0 up to that.
 * Whole numbers give the default integer dtype.
 */
export function arange(
  start: Scalar,
  end?: Scalar | TensorOptions,
  step?: Scalar | (TensorOptions & { step?: Scalar }),
  options?: TensorOptions,
): Tensor {
  type Range = TensorOptions & { end?: Scalar; step?: Scalar };
  const given = bind<Range>("arange", [end, step, options], ["end", "step"], TENSOR_OPTIONS);
  const isWhole = [start, given.end ?? 0, given.step ?? 1].every(
    (bound) => typeof bound === "bigint" || Number.isInteger(bound),
  );
  // ATen's own choice is int64.
  const narrowed = isWhole && defaultDtypes.int !== "int64" ? defaultDtypes.int : undefined;
  const kwargs = {
    dtype: given.dtype ?? narrowed,
    device: given.device,
    requiresGrad: given.requiresGrad,
  };
  const bounds = given.end === undefined ? [0, start] : [start, given.end];
  if (given.step !== undefined)
    return created("arange.start_step", [...bounds, given.step], kwargs);
  if (given.end !== undefined) return created("arange.start", bounds, kwargs);
  return created("arange.default", [start], kwargs);
}

/** A matrix of `n` rows and `m` (or `n`) columns, with ones on its diagonal and zeros elsewhere. */
export function eye(n: number, m?: number | TensorOptions, options?: TensorOptions): Tensor {
  type Columns = TensorOptions & { m?: number };
  const { m: columns, ...kwargs } = bind<Columns>("eye", [m, options], ["m"], TENSOR_OPTIONS);
  if (columns === undefined) return created("eye.default", [n], kwargs);
  return created("eye.m", [n, columns], kwargs);
}

/** `steps` evenly spaced numbers from `start` to `end`, both included. */
export function linspace(
  start: Scalar,
  end: Scalar,
  steps: number | (TensorOptions & { steps: number }),
  options?: TensorOptions,
): Tensor {
  type Steps = TensorOptions & { steps: number };
  const { steps: count, ...rest } = bind<Steps>(
    "linspace",
    [steps, options],
    ["steps"],
    TENSOR_OPTIONS,
  );
  return created("linspace.default", [start, end, count], rest);
}

/** `base` (10) to the power of each number of `linspace(start, end, steps)`. */
export function logspace(
  start: Scalar,
  end: Scalar,
  steps: number | (TensorOptions & { steps: number; base?: number }),
  base?: number | (TensorOptions & { base?: number }),
  options?: TensorOptions,
): Tensor {
  type Powers = TensorOptions & { steps: number; base?: number };
  const given = bind<Powers>("logspace", [steps, base, options], ["steps", "base"], TENSOR_OPTIONS);
  const { steps: count, base: radix = 10, ...rest } = given;
  return created("logspace.default", [start, end, count, radix], rest);
}

type Offset = TensorOptions & { offset?: number };
type Triangle = [row: number, col: number, offset?: number | Offset, options?: TensorOptions];

function triangleIndices(name: "tril" | "triu", [row, col, ...rest]: Triangle): Tensor {
  const { offset = 0, ...kwargs } = bind<Offset>(
    `${name}Indices`,
    rest,
    ["offset"],
    TENSOR_OPTIONS,
  );
  return created(`${name}_indices.default`, [row, col, offset], kwargs);
}

/** The rows and columns of a matrix's lower triangle, as [2, count]. */
export const trilIndices = (...given: Triangle): Tensor => triangleIndices("tril", given);

/** The rows and columns of a matrix's upper triangle, as [2, count]. */
export const triuIndices = (...given: Triangle): Tensor => triangleIndices("triu", given);
