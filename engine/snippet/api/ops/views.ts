import { elementCount, reshapedLayout } from "../../../../kernels/layout";
import { aten } from "../../runtime/dispatch";
import { handleOf } from "../../runtime/handles";
import { bind, checkedShape, wrappedDim } from "../../runtime/options";
import type { Tensor } from "../tensor";
import type { DimOptions, Dims, FlattenOptions, Shape } from "../types";
import { contiguous } from "./copies";

/** The number of elements. */
export const numel = (input: Tensor): number => elementCount(handleOf(input).shape);

/** The same storage under another shape. One size may be -1. Throws where that takes a copy. */
export const view = (input: Tensor, shape: Shape): Tensor =>
  aten("view.default", [input, checkedShape("view", shape)]);

/** The same elements under another shape: a view where one exists, and otherwise a copy. */
export function reshape(input: Tensor, shape: Shape): Tensor {
  const known = elementCount(checkedShape("reshape", shape).filter((size) => size !== -1));
  const sizes = shape.map((size) => (size === -1 ? numel(input) / known : size));
  // A shape that does not fit is left for the op to refuse.
  const fits = sizes.every(Number.isInteger) && elementCount(sizes) === numel(input);
  if (!fits || reshapedLayout({ ...handleOf(input), offset: 0 }, sizes)) return view(input, shape);
  return aten("_unsafe_view.default", [contiguous(input), shape]);
}

/** Merges the dimensions from `startDim` to `endDim`, by default all, into one. */
export function flatten(
  input: Tensor,
  startDim?: number | FlattenOptions,
  endDim?: number | FlattenOptions,
): Tensor {
  const given = bind<FlattenOptions>("flatten", [startDim, endDim], ["startDim", "endDim"]);
  const { shape } = handleOf(input);
  const [first, last] = [given.startDim ?? 0, given.endDim ?? -1].map((dim) =>
    wrappedDim("flatten", dim, Math.max(shape.length, 1)),
  );
  if (first > last) throw new RangeError("flatten: startDim must not come after endDim.");
  if (first === last && shape.length > 0) return input;
  const merged = elementCount(shape.slice(first, last + 1));
  return reshape(input, shape.toSpliced(first, last - first + 1, merged));
}

/** A view with two dimensions swapped. */
export const transpose = (input: Tensor, dim0: number, dim1: number): Tensor =>
  aten("transpose.int", [input, dim0, dim1]);

/** A view of a matrix with its rows as columns. */
export const t = (input: Tensor): Tensor => aten("t.default", [input]);

/** A view with the dimensions in this order. */
export const permute = (input: Tensor, dims: readonly number[]): Tensor =>
  aten("permute.default", [input, checkedShape("permute", dims)]);

/** A view that repeats dimensions of size 1 without copying. -1 keeps a size. */
export const expand = (input: Tensor, shape: Shape): Tensor =>
  aten("expand.default", [input, checkedShape("expand", shape)]);

/** A view without the dimensions of size 1: all of them, or those among `dim`. */
export function squeeze(input: Tensor, dim?: Dims | DimOptions): Tensor {
  const dims = bind<DimOptions>("squeeze", [dim], ["dim"]).dim;
  if (dims === undefined) return aten("squeeze.default", [input]);
  return aten(Array.isArray(dims) ? "squeeze.dims" : "squeeze.dim", [input, dims]);
}

/** A view with a new dimension of size 1 at `dim`. */
export const unsqueeze = (input: Tensor, dim: number | { dim: number }): Tensor =>
  aten("unsqueeze.default", [input, bind<DimOptions>("unsqueeze", [dim], ["dim"]).dim]);

/** A view of one position along `dim`, without that dimension. */
export const select = (input: Tensor, dim: number, index: number): Tensor =>
  aten("select.int", [input, dim, index]);

/** A view of `length` positions along `dim`, from `start` on. */
export function narrow(input: Tensor, dim: number, start: number, length: number): Tensor {
  const { shape } = handleOf(input);
  const size = shape[wrappedDim("narrow", dim, shape.length)];
  const first = start < 0 ? start + size : start;
  if (!(first >= 0 && length >= 0 && first + length <= size)) {
    throw new RangeError(
      `narrow: ${length} positions from ${start} do not fit dimension ${dim}, of size ${size}.`,
    );
  }
  return aten("slice.Tensor", [input, dim, first, first + length]);
}

/** A view of the whole tensor, cut off from gradients. */
export const detach = (input: Tensor): Tensor => aten("detach.default", [input]);
