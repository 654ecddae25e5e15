import { elementCount, reshapedLayout } from "../../../../kernels/layout";
import { aten } from "../../runtime/dispatch";
import { handleOf } from "../../runtime/handles";
import { bind, checkedShape, wrappedDim } from "../../runtime/options";
import { atenList } from "../../runtime/signatures";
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

/** `view` with the shape of `other`. */
export const viewAs = (input: Tensor, other: Tensor): Tensor => view(input, handleOf(other).shape);

/** `reshape` to the shape of `other`. */
export const reshapeAs = (input: Tensor, other: Tensor): Tensor =>
  reshape(input, handleOf(other).shape);

/** `expand` to the shape of `other`. */
export const expandAs = (input: Tensor, other: Tensor): Tensor =>
  expand(input, handleOf(other).shape);

/** Another name for `expand`. */
export const broadcastTo = expand;

/** `squeeze` in place. */
export function squeeze_(input: Tensor, dim?: Dims | DimOptions): Tensor {
  const dims = bind<DimOptions>("squeeze_", [dim], ["dim"]).dim;
  if (dims === undefined) return aten("squeeze_.default", [input]);
  return aten(Array.isArray(dims) ? "squeeze_.dims" : "squeeze_.dim", [input, dims]);
}

/** `unsqueeze` in place. */
export const unsqueeze_ = (input: Tensor, dim: number): Tensor =>
  aten("unsqueeze_.default", [input, dim]);

/** `t` in place. */
export const t_ = (input: Tensor): Tensor => aten("t_.default", [input]);

/** A view with `dim` split into these sizes. One may be -1. */
export function unflatten(input: Tensor, dim: number, sizes: Shape): Tensor {
  const { shape } = handleOf(input);
  const along = wrappedDim("unflatten", dim, shape.length);
  return view(input, shape.toSpliced(along, 1, ...checkedShape("unflatten", sizes)));
}

/** A view with the dimensions `source` moved to `destination`. The others keep their order. */
export function movedim(input: Tensor, source: Dims, destination: Dims): Tensor {
  const { shape } = handleOf(input);
  const [from, to] = [source, destination].map((dims) =>
    [dims].flat().map((dim) => wrappedDim("movedim", dim, Math.max(shape.length, 1))),
  );
  if (from.length !== to.length || [from, to].some((dims) => new Set(dims).size < dims.length)) {
    throw new RangeError(
      "movedim: source and destination must name equally many dimensions, each once.",
    );
  }
  const others = [...shape.keys()].filter((dim) => !from.includes(dim));
  let next = 0;
  return permute(
    input,
    shape.map((_, dim) => (to.includes(dim) ? from[to.indexOf(dim)] : others[next++])),
  );
}

type DiagonalOptions = { offset?: number; dim1?: number; dim2?: number };

/** A view of the diagonal over `dim1` and `dim2` (0 and 1 by default), as the last dimension. */
export function diagonal(
  input: Tensor,
  ...rest: [
    offset?: number | DiagonalOptions,
    dim1?: number | DiagonalOptions,
    dim2?: number | DiagonalOptions,
  ]
): Tensor {
  const {
    offset = 0,
    dim1 = 0,
    dim2 = 1,
  } = bind<DiagonalOptions>("diagonal", rest, ["offset", "dim1", "dim2"]);
  return aten("diagonal.default", [input, offset, dim1, dim2]);
}

/** A view of the windows of `size` along `dim`, `step` apart. Each lies in a new last dimension. */
export const unfold = (input: Tensor, dim: number, size: number, step: number): Tensor =>
  aten("unfold.default", [input, dim, size, step]);

/** A view of the storage under any layout that lies within it. */
export const asStrided = (
  input: Tensor,
  size: Shape,
  stride: readonly number[],
  storageOffset?: number,
): Tensor =>
  aten("as_strided.default", [
    input,
    checkedShape("asStrided", size),
    checkedShape("asStrided", stride),
    storageOffset,
  ]);

type Along = number | { dim?: number };

const dimOf = (name: string, dim?: Along) => bind<{ dim?: number }>(name, [dim], ["dim"]).dim ?? 0;

/** Views of consecutive parts along `dim`: of one size, the last perhaps smaller, or of these. */
export function split(input: Tensor, sizes: number | readonly number[], dim?: Along): Tensor[] {
  const overload = Array.isArray(sizes) ? "split_with_sizes.default" : "split.Tensor";
  return atenList(overload, [input, sizes, dimOf("split", dim)]);
}

/** `split` into at most `chunks` parts. */
export function chunk(input: Tensor, chunks: number, dim?: Along): Tensor[] {
  if (!Number.isInteger(chunks) || chunks < 1) {
    throw new RangeError(`chunk: chunks must be 1 or more, not ${chunks}.`);
  }
  const { shape } = handleOf(input);
  const along = wrappedDim("chunk", dimOf("chunk", dim), shape.length);
  if (shape[along] === 0)
    return split(
      input,
      Array.from({ length: chunks }, () => 0),
      along,
    );
  return split(input, Math.ceil(shape[along] / chunks), along);
}

/** A view of each position along `dim`, without that dimension. */
export const unbind = (input: Tensor, dim?: Along): Tensor[] =>
  atenList("unbind.int", [input, dimOf("unbind", dim)]);
