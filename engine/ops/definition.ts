import type { Dtype } from "../../kernels/dtype";
import type { Layout } from "../../kernels/layout";
import type { View } from "../../kernels/primitives";
import type { Builder, Primitives } from "./lowering/builder";
import type { Arguments, Parameters } from "./parameters";
import type { Defaults } from "./promotion";
import type { Tensor } from "./tensor";

/** Null stands for an output that is None, or that only one vendor's kernel gives meaning. */
type Outputs = View | readonly (View | null)[];

export type Lowered =
  | Outputs
  /** For an op that also updates arguments, as batch norm does its running statistics. */
  | { outputs: Outputs; writes: readonly { target: Tensor; value: View }[] };

interface Overloads<P extends Parameters> {
  name: string;
  /** Other overloads whose arguments fit `args`, such as `.Scalar` beside `.Tensor`. */
  aliases?: readonly string[];
  /**
   * The overloads that write to their first argument. `true` means that each overload also exists
   * with a trailing underscore.
   */
  inPlace?: boolean | readonly string[];
  args: P;
}

export interface ComputedOp<P extends Parameters = Parameters> extends Overloads<P> {
  kind: "computed";
  /** Overloads that write to further keyword arguments, one for each output. */
  out?: readonly string[];
  /** Where the call names no `dtype`, it computes in that of `out`. */
  outSetsDtype?: boolean;
  /** Its tensors may be on different devices, as in a copy. */
  mixesDevices?: boolean;
  /** `values` is the default. A `scalar` is a number or bool; `empty` gives `uninitialized`. */
  returns?: "values" | "scalar" | "uninitialized";
  /** One dtype for all outputs, or one for each. */
  dtype(args: Arguments<P>, defaults: Defaults): Dtype | readonly Dtype[];
  /**
   * The results' shapes follow from the primitives, so this is the shape rule too. It runs no
   * kernel. The results are rounded to their dtypes afterwards, once.
   */
  lower(args: Arguments<P>, p: Builder): Lowered;
  /**
   * For an op that picks among equal elements. It turns any lane's outputs into tensors that are
   * the same whichever way ties were broken, and that differ for any wrong pick.
   */
  withoutTies?(args: Arguments<P>, outputs: readonly View[], p: Primitives): readonly View[];
}

export type ViewLayout = Layout & { dtype?: Dtype };

export interface ViewOp<P extends Parameters = Parameters> extends Overloads<P> {
  kind: "view";
  /** Layouts over the storage of the first argument, whose own layout is `base`. */
  layout(base: Layout, args: Arguments<P>): ViewLayout | readonly ViewLayout[];
}

export type OpDefinition = ComputedOp | ViewOp;

export function defineOp<P extends Parameters>(op: Omit<ComputedOp<P>, "kind">): ComputedOp<P> {
  return { kind: "computed", ...op };
}

export function defineView<P extends Parameters>(op: Omit<ViewOp<P>, "kind">): ViewOp<P> {
  return { kind: "view", ...op };
}
