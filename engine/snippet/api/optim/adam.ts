import { aten } from "../../runtime/dispatch";
import { zerosLike } from "../creation";
import type { Tensor } from "../tensor";
import { Optimizer, type Params } from "./optimizer";

export interface AdamSettings {
  /** The learning rate, 0.001 by default. */
  lr: number;
  /** How slowly the means of the gradient and of its square move: [0.9, 0.999] by default. */
  betas: readonly [number, number];
  /** Added to the denominator, 1e-8 by default. */
  eps: number;
  /** By default 0 for Adam, and 0.01 for AdamW. */
  weightDecay: number;
}

const DEFAULTS: AdamSettings = { lr: 1e-3, betas: [0.9, 0.999], eps: 1e-8, weightDecay: 0 };

/** Adam. Its state has each parameter's dtype, as in PyTorch. */
export class Adam extends Optimizer<AdamSettings> {
  /** What it keeps for each parameter. */
  readonly state = new Map<Tensor, { step: number; expAvg: Tensor; expAvgSq: Tensor }>();

  constructor(params: Params<AdamSettings>, options?: Partial<AdamSettings>) {
    super(params, DEFAULTS, options);
    if (this.paramGroups.some(({ betas }) => betas.length !== 2 || Math.max(...betas) >= 1)) {
      throw new RangeError(`${new.target.name}: betas must be two numbers below 1.`);
    }
  }

  protected update(parameter: Tensor, gradient: Tensor, settings: AdamSettings): void {
    const { lr, betas, eps, weightDecay } = settings;
    const state = this.state.get(parameter) ?? {
      step: 0,
      expAvg: zerosLike(parameter),
      expAvgSq: zerosLike(parameter),
    };
    this.state.set(parameter, state);
    state.step++;
    const g = weightDecay ? gradient.add(parameter, { alpha: weightDecay }) : gradient;
    aten("lerp_.Scalar", [state.expAvg, g, 1 - betas[0]]);
    aten("addcmul_.default", [state.expAvgSq.mul_(betas[1]), g, g], { value: 1 - betas[1] });
    const [first, second] = betas.map((beta) => 1 - beta ** state.step);
    const denominator = state.expAvgSq.sqrt().div(Math.sqrt(second)).add_(eps);
    aten("addcdiv_.default", [parameter, state.expAvg, denominator], { value: -lr / first });
  }
}

/** Adam, with a weight decay that shrinks the parameters directly. */
export class AdamW extends Adam {
  constructor(params: Params<AdamSettings>, options?: Partial<AdamSettings>) {
    super(params, withDecay(options));
  }

  protected override update(parameter: Tensor, gradient: Tensor, settings: AdamSettings): void {
    if (settings.weightDecay) parameter.mul_(1 - settings.lr * settings.weightDecay);
    super.update(parameter, gradient, { ...settings, weightDecay: 0 });
  }
}

/** Anything but an options object is passed on, to be refused. */
function withDecay(options: Partial<AdamSettings> = {}): Partial<AdamSettings> {
  if (typeof options !== "object") return options;
  return { ...options, weightDecay: options.weightDecay ?? 0.01 };
}
