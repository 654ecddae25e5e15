/** `torch.nn.utils`. */
import { aten } from "../../runtime/dispatch";
import { isTensor } from "../../runtime/handles";
import { bind } from "../../runtime/options";
import { noGrad } from "../autograd";
import { zeros } from "../creation";
import type { Tensor } from "../tensor";

function gradientsOf(parameters: Tensor | Iterable<Tensor>): Tensor[] {
  return (isTensor(parameters) ? [parameters] : [...parameters]).flatMap(({ grad }) => grad ?? []);
}

/** Scales the gradients so that their joint norm is at most `maxNorm`. Returns the norm before. */
export function clipGradNorm_(
  parameters: Tensor | Iterable<Tensor>,
  maxNorm: number,
  options?: { normType?: number },
): Tensor {
  const { normType = 2 } = bind<{ normType?: number }>("clipGradNorm_", [options], ["normType"]);
  const gradients = gradientsOf(parameters);
  if (gradients.length === 0) return zeros([]);
  return noGrad(() => {
    const norms = gradients.map((gradient) => gradient.norm(normType).to(gradients[0].device));
    const total = aten("stack.default", [norms]).norm(normType);
    const factor = total.add(1e-6).reciprocal().mul(maxNorm).clampMax(1);
    for (const gradient of gradients) gradient.mul_(factor.to(gradient.device));
    return total;
  });
}

/** Clamps each element of the gradients to between `-clipValue` and `clipValue`. */
export function clipGradValue_(parameters: Tensor | Iterable<Tensor>, clipValue: number): void {
  noGrad(() =>
    gradientsOf(parameters).forEach((gradient) => gradient.clamp_(-clipValue, clipValue)),
  );
}
