import type { FloatDtype } from "../../kernels/dtype";
import type { View } from "../../kernels/primitives";

export interface Request {
  readonly count: number;
  readonly dtype: FloatDtype;
  /** Whether the tensor being filled is contiguous, on which the CPU's normals depend. */
  readonly contiguous: boolean;
}

/** One device's distributions. Each advances the stream and gives `count` values, at least one. */
export interface Sampler {
  uniform(request: Request, bounds: { from: number; to: number }): View;
  normal(request: Request, moments: { mean: number; std: number }): View;
}
