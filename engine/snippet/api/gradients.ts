/** A tensor's part in autograd. These are methods only. */
import { isFloat } from "../../../kernels/dtype";
import { accumulateGradients } from "../autograd/backward";
import { edgeOf, stateOf } from "../autograd/graph";
import { AutogradError } from "../autograd/saved";
import { handleOf } from "../runtime/handles";
import { bind } from "../runtime/options";
import type { Tensor } from "./tensor";

export interface BackwardOptions {
  /** The gradient of this tensor. One with a single element needs none. */
  gradient?: Tensor;
  /** Lets a later backward pass go through the same ops. */
  retainGraph?: boolean;
}

/** Adds this tensor's gradient to the `grad` of each leaf that it was computed from. */
export function backward(
  input: Tensor,
  gradient?: Tensor | BackwardOptions | null,
  options?: BackwardOptions,
): void {
  const rest = [gradient ?? undefined, options];
  const given = bind<BackwardOptions>("backward", rest, ["gradient"], ["retainGraph"]);
  if (given.gradient !== undefined) handleOf(given.gradient);
  accumulateGradients({ output: input, gradient: given.gradient }, given.retainGraph ?? false);
}

/** Starts, or stops, recording the ops on this leaf tensor for gradients. */
export function requiresGrad_(input: Tensor, requiresGrad = true): Tensor {
  const edge = edgeOf(input);
  const state = stateOf(input);
  if (!requiresGrad && edge && "node" in edge) {
    throw new AutogradError("Only a leaf can stop requiring a gradient: use detach() on a result.");
  }
  if (requiresGrad && !isFloat(input.dtype)) {
    throw new AutogradError(`A tensor of ${input.dtype} has no gradient: cast it with float().`);
  }
  if (!requiresGrad) state.edge = null;
  else if (!edge) Object.assign(state, { edge: { leaf: state }, view: null });
  return input;
}

/** Has `backward` fill this tensor's `grad`, although it is no leaf. */
export function retainGrad(input: Tensor): void {
  const edge = edgeOf(input);
  if (!edge) throw new AutogradError("retainGrad needs a tensor that requires a gradient.");
  if ("node" in edge) edge.retainer = stateOf(input);
}
