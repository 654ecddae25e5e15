/** Fused optimizer steps, and the two ops of the gradient scaler. They only update arguments. */
import { type Dtype, dtypes } from "../../../kernels/dtype";
import { sameShape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { isFinite } from "../lowering/formulas";
import {
  type Arguments,
  bool,
  float,
  int,
  operand,
  optional,
  tensor,
  tensors,
} from "../parameters";
import { requireFloat } from "../promotion";
import type { Tensor } from "../tensor";

interface Write {
  target: Tensor;
  value: View;
}

const stepParameters = {
  lr: operand,
  weight_decay: float,
  maximize: bool,
  grad_scale: optional(tensor),
  found_inf: optional(tensor),
};

type Step = Arguments<typeof stepParameters> & { self: Tensor[]; grads: Tensor[] };

function firstDtype({ self }: { self: Tensor[] }): Dtype {
  if (self.length === 0) throw new Misuse("it needs a list of at least one tensor");
  return requireFloat(self[0].dtype);
}

function numberIn(x: Tensor, p: Builder): View {
  return p.reshape(x, []);
}

function checkMatches(self: readonly Tensor[], lists: Record<string, readonly Tensor[]>): void {
  for (const [name, list] of Object.entries(lists)) {
    const matches =
      list.length === self.length && list.every(({ shape }, i) => sameShape(shape, self[i].shape));
    if (!matches) throw new Misuse(`${name} must hold one tensor for each parameter, of its shape`);
  }
}

/** What the optimizers share: unscaling, maximising, and skipping a step whose gradients overflowed. */
function stepped(
  args: Step,
  p: Builder,
  update: (index: number, gradient: View, rate: View) => Write[],
) {
  const { self, grads, lr, grad_scale, found_inf } = args;
  checkMatches(self, { grads });
  const rate = p.toFloat(typeof lr === "object" ? numberIn(lr, p) : lr);
  const writes = grads.flatMap((stored, index) => {
    const gradient = grad_scale ? p.div(stored, numberIn(grad_scale, p)) : stored;
    const updates = update(index, args.maximize ? p.neg(gradient) : gradient, rate);
    return grad_scale ? [...updates, { target: stored, value: gradient }] : updates;
  });
  if (!found_inf) return { outputs: [], writes };
  const skips = p.eq(numberIn(found_inf, p), 1);
  return {
    outputs: [],
    writes: writes.map(({ target, value }) => ({ target, value: p.where(skips, target, value) })),
  };
}

function withDecay(gradient: View, parameter: View, decay: number, p: Builder): View {
  return decay === 0 ? gradient : p.add(gradient, p.mul(parameter, decay));
}

/**
 * 1 - βⁿ. Kernels may subtract in float32, and the allowance has to cover that cancellation. For a
 * 16-bit op it would also round β to 16 bits, which makes 0.999 into 1 and lets anything pass.
 */
function complementOfPower(beta: number, power: View | null, p: Builder): View {
  if (dtypes[p.dtype].bytes > 2)
    return p.sub(1, power ? p.pow(p.toFloat(beta), power) : p.toFloat(beta));
  return power ? p.neg(p.expm1(p.mul(power, Math.log(beta)))) : p.toFloat(1 - beta);
}

function averaged(average: View, sample: View, beta: number, p: Builder): View {
  return p.add(p.mul(average, beta), p.mul(sample, complementOfPower(beta, null, p)));
}

export const adams = (["adam", "adamw"] as const).map((name) =>
  defineOp({
    name: `aten._fused_${name}_.default`,
    aliases: [`aten._fused_${name}_.tensor_lr`],
    mixesDevices: true,
    args: {
      self: tensors,
      grads: tensors,
      exp_avgs: tensors,
      exp_avg_sqs: tensors,
      max_exp_avg_sqs: tensors,
      state_steps: tensors,
      beta1: float,
      beta2: float,
      eps: float,
      amsgrad: bool,
      ...stepParameters,
    },
    dtype: firstDtype,
    lower(args, p) {
      const { self, exp_avgs, exp_avg_sqs, max_exp_avg_sqs, beta1, beta2, amsgrad } = args;
      checkMatches(self, { exp_avgs, exp_avg_sqs, ...(amsgrad && { max_exp_avg_sqs }) });
      if (args.state_steps.length !== self.length)
        throw new Misuse("state_steps must hold one count for each parameter");
      const [coupled, decoupled] =
        name === "adam" ? [args.weight_decay, 0] : [0, args.weight_decay];

      return stepped(args, p, (i, given, rate) => {
        const gradient = withDecay(given, self[i], coupled, p);
        const mean = averaged(exp_avgs[i], gradient, beta1, p);
        const square = averaged(exp_avg_sqs[i], p.mul(gradient, gradient), beta2, p);
        const used = amsgrad ? p.maximum(max_exp_avg_sqs[i], square) : square;

        const count = p.toFloat(numberIn(args.state_steps[i], p));
        const stepSize = p.div(rate, complementOfPower(beta1, count, p));
        const spread = p.div(p.sqrt(used), p.sqrt(complementOfPower(beta2, count, p)));
        const change = p.div(p.mul(stepSize, mean), p.add(spread, args.eps));
        const decayed =
          decoupled === 0 ? self[i] : p.sub(self[i], p.mul(p.mul(rate, decoupled), self[i]));
        return [
          { target: self[i], value: p.sub(decayed, change) },
          { target: exp_avgs[i], value: mean },
          { target: exp_avg_sqs[i], value: square },
          ...(amsgrad ? [{ target: max_exp_avg_sqs[i], value: used }] : []),
        ];
      });
    },
  }),
);

export const sgd = defineOp({
  name: "aten._fused_sgd_.default",
  aliases: ["aten._fused_sgd_.tensor_lr"],
  mixesDevices: true,
  args: {
    self: tensors,
    grads: tensors,
    momentum_buffer_list: tensors,
    momentum: float,
    dampening: float,
    nesterov: bool,
    is_first_step: bool,
    ...stepParameters,
  },
  dtype: firstDtype,
  lower(args, p) {
    const { self, momentum_buffer_list, momentum } = args;
    if (momentum !== 0) checkMatches(self, { momentum_buffer_list });
    return stepped(args, p, (i, given, rate) => {
      const along = (direction: View) => ({
        target: self[i],
        value: p.sub(self[i], p.mul(rate, direction)),
      });
      const gradient = withDecay(given, self[i], args.weight_decay, p);
      if (momentum === 0) return [along(gradient)];
      const buffer = momentum_buffer_list[i];
      const velocity = args.is_first_step
        ? gradient
        : p.add(p.mul(buffer, momentum), p.mul(gradient, 1 - args.dampening));
      const direction = args.nesterov ? p.add(gradient, p.mul(velocity, momentum)) : velocity;
      return [along(direction), { target: buffer, value: velocity }];
    });
  },
});

export const unscale = defineOp({
  name: "aten._amp_foreach_non_finite_check_and_unscale_.default",
  args: { self: tensors, found_inf: tensor, inv_scale: tensor },
  dtype: ({ found_inf }) => found_inf.dtype,
  lower({ self, found_inf, inv_scale }, p) {
    const found = self.reduce<View>(
      (before, gradient) => p.where(p.reshape(p.sum(p.not(isFinite(gradient, p))), []), 1, before),
      found_inf,
    );
    const unscaled = self.map((target) => ({
      target,
      value: p.mul(target, numberIn(inv_scale, p)),
    }));
    return { outputs: [], writes: [...unscaled, { target: found_inf, value: found }] };
  },
});

export const updateScale = defineOp({
  name: "aten._amp_update_scale_.default",
  args: {
    self: tensor,
    growth_tracker: tensor,
    found_inf: tensor,
    scale_growth_factor: float,
    scale_backoff_factor: float,
    growth_interval: int,
  },
  dtype: ({ self }) => requireFloat(self.dtype),
  lower(args, p) {
    const { self, growth_tracker } = args;
    const overflowed = p.ne(numberIn(args.found_inf, p), 0);
    const successes = p.add(growth_tracker, 1);
    const isDue = p.eq(successes, args.growth_interval);
    const grown = p.convert(p.mul(self, args.scale_growth_factor), self.dtype);
    const grows = p.and(p.reshape(isDue, []), isFinite(grown, p));
    const scale = p.where(
      overflowed,
      p.mul(self, args.scale_backoff_factor),
      p.where(grows, grown, self),
    );
    const tracker = p.where(p.or(overflowed, isDue), 0, successes);
    return {
      outputs: [],
      writes: [
        { target: self, value: scale },
        { target: growth_tracker, value: tracker },
      ],
    };
  },
});
