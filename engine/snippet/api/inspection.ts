/** What a tensor holds, and how it is laid out. These are methods only. */
import { dtypes, isFloat } from "../../../kernels/dtype";
import type { Element } from "../../../kernels/elements";
import * as layouts from "../../../kernels/layout";
import { dispatch } from "../runtime/dispatch";
import { readElements } from "../runtime/elements";
import { handleOf } from "../runtime/handles";
import { wrappedDim } from "../runtime/options";
import type { Tensor } from "./tensor";
import type { Nested } from "./types";

function exactNumber(value: Element | boolean, exactForm: string): number {
  if (typeof value !== "bigint" || (value <= 2n ** 53n && value >= -(2n ** 53n))) {
    return Number(value);
  }
  throw new RangeError(`${value} is beyond 2^53, so no number holds it exactly: use ${exactForm}.`);
}

function exactBigInt(value: Element | boolean): bigint {
  if (typeof value !== "number" || Number.isInteger(value)) return BigInt(value);
  throw new RangeError(`${value} is no whole number: use item() or toList(), or cast with long().`);
}

function onlyElement(input: Tensor): Element | boolean {
  return dispatch("aten._local_scalar_dense.default", [input]).scalar ?? NaN;
}

function nested<T>(input: Tensor, convert: (element: Element) => T): Nested<T> {
  const elements = readElements(input, "converted");
  const { shape } = input;
  let next = 0;
  const from = (depth: number): Nested<T> =>
    depth === shape.length
      ? convert(elements[next++])
      : Array.from({ length: shape[depth] }, () => from(depth + 1));
  return from(0);
}

/** The only element, as a number. Throws for an integer beyond 2^53. */
export const item = (input: Tensor): number => exactNumber(onlyElement(input), "itemBigInt()");

/** The only element, as an exact integer. */
export const itemBigInt = (input: Tensor): bigint => exactBigInt(onlyElement(input));

/** The elements as nested arrays of numbers, or booleans. Throws for an integer beyond 2^53. */
export function toList(input: Tensor): Nested<number> | Nested<boolean> {
  if (input.dtype === "bool") return nested(input, Boolean);
  return nested(input, (element) => exactNumber(element, "toBigIntList()"));
}

/** The elements as nested arrays of exact integers. */
export const toBigIntList = (input: Tensor): Nested<bigint> => nested(input, exactBigInt);

/** The number of dimensions. */
export const dim = (input: Tensor): number => input.shape.length;

/** The step in storage, in elements, along each dimension. */
export function stride(input: Tensor): number[];
/** The step in storage, in elements, along one dimension. */
export function stride(input: Tensor, dim: number): number;
export function stride(input: Tensor, dim?: number): number[] | number {
  const { strides } = handleOf(input);
  return dim === undefined ? [...strides] : strides[wrappedDim("stride", dim, strides.length)];
}

/** Whether the elements lie side by side in row-major order. */
export function isContiguous(input: Tensor): boolean {
  return layouts.isContiguous({ ...handleOf(input), offset: 0 });
}

/** The size of each dimension. */
export function size(input: Tensor): number[];
/** The size of one dimension. */
export function size(input: Tensor, dim: number): number;
export function size({ shape }: Tensor, dim?: number): number[] | number {
  return dim === undefined ? [...shape] : shape[wrappedDim("size", dim, shape.length)];
}

/** Whether the dtype is a float. */
export const isFloatingPoint = (input: Tensor): boolean => isFloat(input.dtype);

/** The bytes that one element takes. */
export const elementSize = (input: Tensor): number => dtypes[input.dtype].bytes;
