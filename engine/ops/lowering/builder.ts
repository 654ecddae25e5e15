import type { Dtype } from "../../../kernels/dtype";
import type { View } from "../../../kernels/primitives";
import type { RandomSource } from "../../random/source";
import type { Defaults } from "../promotion";
import { conversions, type FloatCompute } from "./casts";
import { elementwise } from "./elementwise";
import { structure } from "./structure";

function primitivesIn(float: FloatCompute) {
  const convert = conversions(float);
  return { ...convert, ...elementwise(convert), ...structure(convert) };
}

/** Builds graphs of primitives. Nothing is computed until a back end runs them. */
export const primitives = { float32: primitivesIn("float32"), float64: primitivesIn("float64") };

export type Primitives = ReturnType<typeof primitivesIn>;

/** What a lowering can ask about the call that it is lowering. */
export interface LoweringContext extends Defaults {
  /** The first result's dtype. */
  readonly dtype: Dtype;
  /** A demand on the values, such as indices in range. The op fails unless all of it is true. */
  require(condition: View, message: string): void;
  /** The value of a one-element result, for a shape that depends on data. It costs a run. */
  measure(x: View): number;
  /** Only while a snippet runs: replay never draws again. */
  generator(): RandomSource;
}

export type Builder = Primitives & LoweringContext;
