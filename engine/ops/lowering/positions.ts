/** Row-major positions, through which `take` and `put` serve every kind of indexing. */
import { isFloat } from "../../../kernels/dtype";
import { denseLayout, elementCount, type Layout, type Shape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import type { Tensor } from "../tensor";
import type { Builder, Primitives } from "./builder";
import { unspecifiedWhere } from "./unspecified";
import { expand, select, unsqueeze } from "./views";

/** Ops that work along a dimension treat a 0-d tensor as one element. */
export function atLeast1d<L extends Layout>(layout: L): L {
  return layout.shape.length === 0 ? unsqueeze(layout, 0) : layout;
}

/** A 1-d view laid along one of `rank` dimensions, to broadcast over the others. */
export function alongDim(line: View, dim: number, rank: number): View {
  const shape = Array.from({ length: rank }, (_, at) => (at === dim ? line.shape[0] : 1));
  const strides = shape.map((_, at) => (at === dim ? line.strides[0] : 0));
  return { ...line, shape, strides };
}

/** For each dimension, every element's coordinate there. They broadcast to `shape`. */
export function coordinatesIn(shape: Shape, p: Primitives): View[] {
  return shape.map((size, dim) => alongDim(p.iota(size), dim, shape.length));
}

/** The positions in a tensor of `shape` that one coordinate for each dimension picks. */
export function positionsAt(shape: Shape, coordinates: readonly View[], p: Primitives): View {
  const { strides } = denseLayout(shape);
  const terms = coordinates.map((coordinate, dim) => p.mul(coordinate, strides[dim]));
  // The small terms go first, so that few of the sums have the full size.
  terms.sort((a, b) => elementCount(a.shape) - elementCount(b.shape));
  return terms.length === 0 ? p.cast(0, "int32") : terms.reduce((sum, term) => p.add(sum, term));
}

/** As `gather` picks: `index` gives the coordinate along `dim`, and its own place the others. */
export function positionsAlong(shape: Shape, dim: number, index: View, p: Primitives): View {
  return positionsAt(shape, coordinatesIn(index.shape, p).with(dim, p.cast(index, "int32")), p);
}

export function takeAlong(x: View, dim: number, index: View, p: Primitives): View {
  return p.take(x, positionsAlong(x.shape, dim, index, p));
}

/** As `index_select` picks: whole slices, listed by a 1-d index. */
export function slicePositions(shape: Shape, dim: number, index: View, p: Primitives): View {
  const picked = alongDim(index, dim, shape.length);
  return positionsAt(shape, coordinatesIn(shape, p).with(dim, picked), p);
}

export function takeSlices(x: View, dim: number, index: View, p: Primitives): View {
  return p.take(x, slicePositions(x.shape, dim, index, p));
}

export function zerosOf(shape: Shape, p: Primitives): View {
  return expand(p.cast(0, "int32"), shape);
}

/** The positions of the elements that are not zero, in order. It costs a measurement. */
export function nonzeroPositions(x: View, p: Builder): View {
  const chosen = p.flatten(p.cast(p.load(x), "bool"));
  const count = p.measure(p.sum(chosen));
  const slots = p.where(chosen, p.sub(p.scan("sum", chosen, 0), 1), -1);
  return p.put("assign", zerosOf([count], p), slots, p.iota(chosen.shape[0]));
}

/** The inverse of `positionsAt`. */
export function coordinatesAt(shape: Shape, positions: View, p: Primitives): View[] {
  const { strides } = denseLayout(shape);
  return shape.map((size, dim) => p.rem(p.div(positions, strides[dim]), size));
}

/** The coordinates of the elements that are not zero, with one row for each dimension. */
export function nonzeroCoordinates(x: View, p: Builder): View {
  const positions = nonzeroPositions(x, p);
  const rows = coordinatesAt(x.shape, positions, p).map((source, dim) => ({
    source,
    place: (whole: Layout) => select(whole, 0, dim),
  }));
  return p.assemble([x.shape.length, positions.shape[0]], "int32", 0, rows);
}

/** True on a diagonal of a matrix, and below or above it. */
export function triangleMask(
  isLower: boolean,
  rows: number,
  columns: number,
  diagonal: number,
  p: Primitives,
): View {
  const [row, column] = coordinatesIn([rows, columns], p);
  const edge = p.add(row, Math.min(Math.max(diagonal, -rows), columns));
  return isLower ? p.le(column, edge) : p.ge(column, edge);
}

/** An index into `size` elements, as int32. It is checked first, as narrowing would wrap it. */
export function checkedIndex(
  index: Tensor,
  size: number,
  negatives: "from the end" | "refused",
  p: Builder,
): View {
  const isIndexDtype = index.dtype === "int64" || index.dtype === "int32";
  if (!isIndexDtype && elementCount(index.shape) > 0) {
    throw new Misuse(`an index must be int64 or int32, not ${index.dtype}: cast it with long()`);
  }
  const least = negatives === "refused" ? 0 : -size;
  p.require(
    p.and(p.ge(index, least), p.lt(index, size)),
    `an index is out of bounds for size ${size}: each must be in [${least}, ${size - 1}]`,
  );
  const narrowed = p.cast(index, "int32");
  if (negatives === "refused") return narrowed;
  return p.where(p.lt(narrowed, 0), p.add(narrowed, size), narrowed);
}

/** Equality in which NaN equals NaN. */
export function isSameValue(a: View, b: View, p: Primitives): View {
  if (!isFloat(a.node.dtype)) return p.eq(a, b);
  return p.or(p.eq(a, b), p.and(p.isnan(a), p.isnan(b)));
}

/** Where different values go to one position, PyTorch does not say which of them stays. */
export function assignAt(x: View, positions: View, values: View, p: Primitives): View {
  const written = p.put("assign", x, positions, values);
  const lost = p.not(isSameValue(p.take(written, positions), values, p));
  const losses = p.put("sum", zerosOf(x.shape, p), positions, lost);
  return unspecifiedWhere(p.gt(losses, 0), written);
}
