/** What reductions share: their parameters, their dtype rule and the shape of their results. */
import { type Dtype, isFloat } from "../../../kernels/dtype";
import { elementCount } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { bool, ints, optional, tensor, withDefault } from "../parameters";
import type { Tensor } from "../tensor";
import { reducedDims, squeeze } from "./views";

export const keepdim = withDefault(bool, false);
export const overDims = { self: tensor, dim: optional(ints), keepdim };

/** Sums and products of integers are int64, unless the call says otherwise. */
export function totalDtype(args: { self: Tensor; dtype: Dtype | null }): Dtype {
  return args.dtype ?? (isFloat(args.self.dtype) ? args.self.dtype : "int64");
}

export interface Reduction {
  dims: number[];
  /** How many elements go into each result. */
  count: number;
  /** Drops the reduced dimensions, unless the call keeps them. */
  shaped(reduced: View): View;
}

export function reductionOf(args: {
  self: View;
  dim: number | readonly number[] | null;
  keepdim: boolean;
}): Reduction {
  const dims = reducedDims(args.self, args.dim);
  return {
    dims,
    count: elementCount(dims.map((dim) => args.self.shape[dim])),
    shaped: (reduced) => (args.keepdim ? reduced : squeeze(reduced, dims)),
  };
}
