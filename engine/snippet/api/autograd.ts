import { gradientsOf } from "../autograd/backward";
import { checkedCallback, gradEnabled } from "../autograd/modes";
import { AutogradError } from "../autograd/saved";
import { bind } from "../runtime/options";
import type { Tensor } from "./tensor";

export interface GradOptions {
  /** The gradient of each output. One with a single element needs none. */
  gradOutputs?: Tensor | readonly Tensor[];
  /** Lets a later backward pass go through the same ops. */
  retainGraph?: boolean;
  /** Gives null for an input that the outputs do not depend on. */
  allowUnused?: boolean;
}

type Tensors = Tensor | readonly Tensor[];

/** Runs `callback` without recording anything for gradients. */
export const noGrad = <Result>(callback: () => Result): Result =>
  gradEnabled.during(false, checkedCallback("noGrad", callback));

/** Runs `callback` with gradients recorded, even inside `noGrad`. */
export const enableGrad = <Result>(callback: () => Result): Result =>
  gradEnabled.during(true, checkedCallback("enableGrad", callback));

/** False inside `noGrad`. */
export const isGradEnabled = (): boolean => gradEnabled.current;

/** The gradient of `outputs` for each of `inputs`. No tensor's `grad` changes. */
function grad(
  outputs: Tensors,
  inputs: Tensors,
  options?: GradOptions & { allowUnused?: false },
): Tensor[];
function grad(outputs: Tensors, inputs: Tensors, options: GradOptions): (Tensor | null)[];
function grad(outputs: Tensors, inputs: Tensors, options?: GradOptions): (Tensor | null)[] {
  const given = bind<GradOptions>(
    "grad",
    [options],
    ["gradOutputs"],
    ["retainGraph", "allowUnused"],
  );
  const seeds = [given.gradOutputs].flat();
  const roots = [outputs].flat().map((output, i) => ({ output, gradient: seeds[i] }));
  const gradients = gradientsOf(roots, [inputs].flat(), given.retainGraph ?? false);
  if (given.allowUnused || !gradients.includes(null)) return gradients;
  throw new AutogradError(
    `The outputs do not depend on input ${gradients.indexOf(null)}. ` +
      "Pass { allowUnused: true } to get null for it.",
  );
}

/** Gradients as values. */
export const autograd = { grad };
