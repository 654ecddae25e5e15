/** Picking elements by their order, and taking the choice among equals out of a result. */
import { isFloat } from "../../../kernels/dtype";
import type { View } from "../../../kernels/primitives";
import type { Primitives } from "./builder";
import { coordinatesIn, isSameValue, positionsAlong, takeAlong, zerosOf } from "./positions";

export type Extreme = "max" | "min";

/** The first index along `dim` of the extreme, or of a NaN. It keeps the dimension. */
export function indexOfExtreme(fn: Extreme, x: View, dim: number, p: Primitives): View {
  const isExtreme = isSameValue(x, p[fn](x, dim), p);
  return p.min(p.where(isExtreme, coordinatesIn(x.shape, p)[dim], x.shape[dim]), dim);
}

/** The two zeros are equal, so either is a right pick. */
export function withOneZero(values: View, p: Primitives): View {
  return isFloat(values.node.dtype) ? p.where(p.eq(values, 0), 0, values) : values;
}

export function isIndexInto(size: number, indices: View, p: Primitives): View {
  return p.and(p.ge(indices, 0), p.lt(indices, size));
}

/** Whether each index is in range and leads to the value beside it. */
export function leadsTo(values: View, x: View, dim: number, indices: View, p: Primitives): View {
  const picked = takeAlong(x, dim, indices, p);
  return p.and(isIndexInto(x.shape[dim], indices, p), isSameValue(picked, values, p));
}

export function isPickedOnce(x: View, dim: number, indices: View, p: Primitives): View {
  const positions = positionsAlong(x.shape, dim, indices, p);
  const counts = p.put("sum", zerosOf(x.shape, p), positions, p.cast(1, "int32"));
  return p.eq(p.take(counts, positions), 1);
}
