import type { Tensor } from "../tensor";
import { Optimizer, type Params } from "./optimizer";

export interface SGDSettings {
  /** The learning rate, 0.001 by default. */
  lr: number;
  momentum: number;
  /** The share of each gradient that is kept out of the momentum. */
  dampening: number;
  /** Adds this multiple of the parameter to its gradient. */
  weightDecay: number;
  nesterov: boolean;
}

const DEFAULTS = { lr: 1e-3, momentum: 0, dampening: 0, weightDecay: 0, nesterov: false };

/** Stochastic gradient descent, with optional momentum. */
export class SGD extends Optimizer<SGDSettings> {
  /** What it keeps for each parameter. */
  readonly state = new Map<Tensor, { momentumBuffer: Tensor }>();

  constructor(params: Params<SGDSettings>, options?: Partial<SGDSettings>) {
    super(params, DEFAULTS, options);
    if (this.paramGroups.some((group) => group.nesterov && (!group.momentum || group.dampening))) {
      throw new RangeError("SGD: nesterov needs a momentum, and no dampening.");
    }
  }

  protected update(parameter: Tensor, gradient: Tensor, settings: SGDSettings): void {
    const { lr, momentum, dampening, weightDecay, nesterov } = settings;
    let direction = weightDecay ? gradient.add(parameter, { alpha: weightDecay }) : gradient;
    if (momentum) {
      const known = this.state.get(parameter)?.momentumBuffer;
      const buffer =
        known?.mul_(momentum).add_(direction, { alpha: 1 - dampening }) ?? direction.clone();
      this.state.set(parameter, { momentumBuffer: buffer });
      direction = nesterov ? direction.add(buffer, { alpha: momentum }) : buffer;
    }
    parameter.add_(direction, { alpha: -lr });
  }
}
