import type { Generator } from "./generators";
import type { Tensor } from "./tensor";

export type Dtype =
  | "bool"
  | "uint8"
  | "int8"
  | "uint16"
  | "int16"
  | "uint32"
  | "int32"
  | "uint64"
  | "int64"
  | "float8_e4m3fn"
  | "float8_e5m2"
  | "float16"
  | "bfloat16"
  | "float32"
  | "float64";

/** "cuda", "mps" and "xpu" are other names for "gpu". */
export type Device = `${"cpu" | "gpu" | "cuda" | "mps" | "xpu"}${"" | ":0"}`;

export type Shape = readonly number[];

/** One dimension or several. A negative one counts from the end. */
export type Dims = number | readonly number[];

/** What `torch.float(2)` gives: Python's `2.0`. */
export interface Float {
  readonly value: number;
}

/** A whole number acts as Python's `int`. Write `torch.float(2)` for Python's `2.0`. */
export type Scalar = number | bigint | boolean | Float;

export type Operand = Tensor | Scalar;

export type Nested<T> = T | Nested<T>[];

/** A number, or arrays of them nested to any depth. The innermost may be typed arrays. */
export type TensorData = Scalar | ArrayLike<number | bigint> | readonly TensorData[];

/**
 * A whole number, a slice such as "1:5" or "::2", null for a new dimension, "...", or positions
 * or a mask as a tensor or an array.
 */
export type Index = number | bigint | string | null | Tensor | readonly TensorData[];

export interface TensorOptions {
  dtype?: Dtype;
  device?: Device;
  /** Records the ops on the new tensor for gradients. */
  requiresGrad?: boolean;
}

export interface GeneratorOptions {
  /** Draws from this, and not from the device's default generator. */
  generator?: Generator;
}

export interface RandomOptions extends TensorOptions, GeneratorOptions {}

export interface MultinomialOptions extends GeneratorOptions {
  /** Lets a category be picked more than once. */
  replacement?: boolean;
}

export interface ToOptions extends Pick<TensorOptions, "dtype" | "device"> {
  /** Makes a new tensor even where nothing changes. */
  copy?: boolean;
}

export interface OutOptions {
  /** The tensor to write the result to. */
  out?: Tensor;
}

export interface AlphaOptions {
  /** Multiplies the second operand first. */
  alpha?: Scalar;
}

export interface AddmmOptions {
  /** Multiplies `input`. */
  beta?: Scalar;
  /** Multiplies the product. */
  alpha?: Scalar;
}

export interface DimOptions {
  dim?: Dims;
}

export interface FlattenOptions {
  startDim?: number;
  endDim?: number;
}

export interface ReduceOptions extends DimOptions {
  /** Keeps each reduced dimension, with size 1. */
  keepdim?: boolean;
  /** The input is cast to this first. */
  dtype?: Dtype;
}

export interface SoftmaxOptions {
  dim?: number;
  /** The input is cast to this first. */
  dtype?: Dtype;
}

export interface AssertCloseOptions {
  /** The relative tolerance. Give both tolerances or neither. */
  rtol?: number;
  /** The absolute tolerance. Give both tolerances or neither. */
  atol?: number;
  /** Lets NaN match NaN. */
  equalNan?: boolean;
  /** On by default. */
  checkDevice?: boolean;
  /** On by default. */
  checkDtype?: boolean;
  checkStride?: boolean;
  /** Replaces the message, or makes a new one from it. */
  msg?: string | ((message: string) => string);
}

export type DefaultFloatDtype = "float16" | "bfloat16" | "float32" | "float64";

export type DefaultIntDtype = "int32" | "int64";

/** Read it as `const [values, indices] = result`, or by its fields. */
export interface ValuesAndIndices extends Omit<readonly [Tensor, Tensor], "values"> {
  readonly values: Tensor;
  readonly indices: Tensor;
}

export interface PairOutOptions {
  /** The tensors to write the values and the indices to. */
  out?: readonly [values: Tensor, indices: Tensor];
}

export interface DivOptions {
  /** Rounds the quotient towards zero or downwards. Integers then stay integers. */
  roundingMode?: "trunc" | "floor" | null;
}

export interface ClampOptions {
  min?: Operand | null;
  max?: Operand | null;
}

export interface ValueOptions {
  /** Multiplies the product or the quotient. */
  value?: Scalar;
}

export interface NanToNumOptions {
  /** Replaces NaN. 0 by default. */
  nan?: number;
  /** Replaces Infinity. The dtype's greatest number by default. */
  posinf?: number;
  /** Replaces -Infinity. The dtype's least number by default. */
  neginf?: number;
}

export interface CloseOptions {
  /** 1e-5 by default. */
  rtol?: number;
  /** 1e-8 by default. */
  atol?: number;
  /** Lets NaN match NaN. */
  equalNan?: boolean;
}

export interface KeepdimOptions<Dim = Dims> {
  dim?: Dim;
  /** Keeps each reduced dimension, with size 1. */
  keepdim?: boolean;
}

export interface VarianceOptions extends KeepdimOptions {
  /** The divisor is the count less this. 1 by default. */
  correction?: number;
  /** False means a `correction` of 0. */
  unbiased?: boolean;
}

export interface SortOptions {
  /** The last by default. */
  dim?: number;
  descending?: boolean;
  /** Keeps equal elements in their order. */
  stable?: boolean;
}

export interface TopkOptions {
  k?: number;
  /** The last by default. */
  dim?: number;
  /** False gives the least elements. */
  largest?: boolean;
  sorted?: boolean;
}

export interface UniqueOptions {
  /** Also gives the place of each input element among the unique ones. */
  returnInverse?: boolean;
  /** Also gives how often each occurs. */
  returnCounts?: boolean;
}

export interface SearchOptions {
  /** Gives the place after equal elements, not before them. */
  right?: boolean;
  outInt32?: boolean;
}
