import type { Dtype } from "../../kernels/dtype";
import type { HostTensor } from "../../kernels/elements";
import type { Shape } from "../../kernels/layout";
import type { Statistics } from "../../kernels/statistics";
import type { Range } from "../protocol";

/** A tensor that is read in parts, so that a view does not care where it came from. */
export interface TensorSource {
  readonly dtype: Dtype;
  readonly shape: Shape;
  /** How the elements lie in storage, if not in row-major order. It only makes reading faster. */
  readonly strides?: readonly number[];
  /** Of all elements, where they are known without reading. */
  readonly statistics?: Statistics;
  /**
   * One range for each dimension, each with a positive step and inside the shape. The result has
   * the ranges' counts as its shape, and any strides. Throws `BytesMissing` where values are gone.
   */
  read(ranges: readonly Range[]): HostTensor;
}

export function wholeRanges(shape: Shape): Range[] {
  return shape.map((count) => ({ start: 0, step: 1, count }));
}
