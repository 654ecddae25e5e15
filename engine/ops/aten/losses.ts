/** The losses that compare element with element, each beside its backward op. */
import type { Dtype } from "../../../kernels/dtype";
import { elementCount, sameShape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { clamped, logSigmoidOf, sigmoidOf } from "../lowering/formulas";
import { type Reduction, reduction } from "../lowering/loss-reduction";
import { floatSelf } from "../lowering/operands";
import { expand, formatShape } from "../lowering/views";
import { float, optional, tensor, withDefault } from "../parameters";
import { type Defaults, requireFloat, resultType, sharedDtype } from "../promotion";
import type { Tensor } from "../tensor";

interface Compared {
  self: Tensor;
  target: Tensor;
}

interface Incoming {
  grad_output: Tensor;
  self: Tensor;
  reduction: Reduction;
}

const compared = { self: tensor, target: tensor };
const backward = { grad_output: tensor, ...compared };
const weight = optional(tensor);

function commonDtype({ self, target }: Compared, defaults: Defaults): Dtype {
  return requireFloat(resultType([self, target], defaults));
}

function difference({ self, target }: Compared, p: Builder): View {
  return p.sub(p.toFloat(self), p.toFloat(target));
}

function reduced(losses: View, how: Reduction, p: Builder): View {
  if (how === "none") return losses;
  const total = p.reshape(p.sum(losses), []);
  return how === "sum" ? total : p.div(total, elementCount(losses.shape));
}

/** The chain rule through the reduction. `slope` is that of each element's loss. */
function chained(slope: View, args: Incoming, p: Builder): View {
  const gradient = p.mul(slope, args.grad_output);
  return args.reduction === "mean" ? p.div(gradient, elementCount(args.self.shape)) : gradient;
}

export const mse = defineOp({
  name: "aten.mse_loss.default",
  out: ["aten.mse_loss.out"],
  args: { ...compared, reduction },
  dtype: commonDtype,
  lower(args, p) {
    const error = difference(args, p);
    return reduced(p.mul(error, error), args.reduction, p);
  },
});

export const mseBackward = defineOp({
  name: "aten.mse_loss_backward.default",
  out: ["aten.mse_loss_backward.grad_input"],
  args: { ...backward, reduction },
  dtype: floatSelf,
  lower: (args, p) => chained(p.mul(difference(args, p), 2), args, p),
});

function smoothL1Of(error: View, beta: number, p: Builder): View {
  const size = p.abs(error);
  if (beta === 0) return size;
  const curved = p.div(p.mul(p.mul(size, 0.5), size), beta);
  return p.where(p.lt(size, beta), curved, p.sub(size, beta / 2));
}

export const smoothL1 = defineOp({
  name: "aten.smooth_l1_loss.default",
  out: ["aten.smooth_l1_loss.out"],
  args: { ...compared, reduction, beta: withDefault(float, 1) },
  dtype: commonDtype,
  lower(args, p) {
    if (args.beta < 0) throw new Misuse(`beta must be 0 or more, not ${args.beta}`);
    return reduced(smoothL1Of(difference(args, p), args.beta, p), args.reduction, p);
  },
});

export const smoothL1Backward = defineOp({
  name: "aten.smooth_l1_loss_backward.default",
  out: ["aten.smooth_l1_loss_backward.grad_input"],
  args: { ...backward, reduction, beta: float },
  dtype: floatSelf,
  lower: (args, p) => chained(clamped(p.div(difference(args, p), args.beta), -1, 1, p), args, p),
});

export const huber = defineOp({
  name: "aten.huber_loss.default",
  out: ["aten.huber_loss.out"],
  args: { ...compared, reduction, delta: withDefault(float, 1) },
  dtype: commonDtype,
  lower(args, p) {
    const { delta } = args;
    if (delta <= 0) throw new Misuse(`delta must be above 0, not ${delta}`);
    return reduced(p.mul(smoothL1Of(difference(args, p), delta, p), delta), args.reduction, p);
  },
});

export const huberBackward = defineOp({
  name: "aten.huber_loss_backward.default",
  out: ["aten.huber_loss_backward.out"],
  args: { ...backward, reduction, delta: float },
  dtype: floatSelf,
  lower: (args, p) => chained(clamped(difference(args, p), -args.delta, args.delta, p), args, p),
});

function weighted(losses: View, weights: Tensor | null, p: Builder): View {
  return weights ? p.mul(losses, expand(weights, losses.shape)) : losses;
}

/** The target in the input's shape. PyTorch lets the two differ in dimensions of size 1. */
function alignedTarget({ self, target }: Compared, p: Builder): View {
  const [wanted, given] = [self, target].map(({ shape }) => shape.filter((size) => size !== 1));
  if (sameShape(wanted, given)) return p.reshape(target, self.shape);
  throw new Misuse(
    `the target has the shape ${formatShape(target.shape)} and the input ` +
      `${formatShape(self.shape)}: give them the same shape`,
  );
}

/** PyTorch's limits, which keep the loss and its gradient finite at 0 and 1. */
const LEAST_LOGARITHM = -100;
const LEAST_VARIANCE = Math.fround(1e-12);

export const binaryCrossEntropy = defineOp({
  name: "aten.binary_cross_entropy.default",
  out: ["aten.binary_cross_entropy.out"],
  args: { ...compared, weight, reduction },
  dtype: ({ self, target }) => requireFloat(sharedDtype({ self, target })),
  lower(args, p) {
    const { self } = args;
    const target = alignedTarget(args, p);
    const isProbability = (x: View) => p.and(p.ge(x, 0), p.le(x, 1));
    p.require(
      isProbability(self),
      "the input must be between 0 and 1: for logits, use the loss with logits",
    );
    p.require(isProbability(target), "the target must be between 0 and 1");
    const ifFalse = p.mul(p.sub(target, 1), p.maximum(p.log1p(p.neg(self)), LEAST_LOGARITHM));
    const ifTrue = p.mul(target, p.maximum(p.log(self), LEAST_LOGARITHM));
    return reduced(weighted(p.sub(ifFalse, ifTrue), args.weight, p), args.reduction, p);
  },
});

export const binaryCrossEntropyBackward = defineOp({
  name: "aten.binary_cross_entropy_backward.default",
  out: ["aten.binary_cross_entropy_backward.grad_input"],
  args: { ...backward, weight, reduction },
  dtype: floatSelf,
  lower(args, p) {
    const { self } = args;
    const variance = p.maximum(p.mul(p.sub(1, self), self), LEAST_VARIANCE);
    const slope = p.div(p.sub(self, alignedTarget(args, p)), variance);
    return chained(weighted(slope, args.weight, p), args, p);
  },
});

export const binaryCrossEntropyWithLogits = defineOp({
  name: "aten.binary_cross_entropy_with_logits.default",
  args: { ...compared, weight, pos_weight: weight, reduction },
  // PyTorch accumulates in place, starting from the target.
  dtype: ({ target }) => requireFloat(target.dtype),
  lower(args, p) {
    const { target, pos_weight } = args;
    const logits = expand(p.toFloat(args.self), target.shape);
    const logarithm = logSigmoidOf(logits, p);
    const emphasis = pos_weight && p.add(p.mul(p.sub(pos_weight, 1), target), 1);
    const emphasised = emphasis ? p.mul(logarithm, emphasis) : logarithm;
    const losses = p.sub(p.mul(p.sub(1, target), logits), emphasised);
    return reduced(weighted(losses, args.weight, p), args.reduction, p);
  },
});

export const softMargin = defineOp({
  name: "aten.soft_margin_loss.default",
  out: ["aten.soft_margin_loss.out"],
  args: { ...compared, reduction },
  dtype: floatSelf,
  lower: (args, p) =>
    reduced(p.neg(logSigmoidOf(p.mul(args.self, args.target), p)), args.reduction, p),
});

export const softMarginBackward = defineOp({
  name: "aten.soft_margin_loss_backward.default",
  out: ["aten.soft_margin_loss_backward.grad_input"],
  args: { ...backward, reduction },
  dtype: floatSelf,
  lower(args, p) {
    const opposite = p.neg(p.toFloat(args.target));
    return chained(p.mul(opposite, sigmoidOf(p.mul(args.self, opposite), p)), args, p);
  },
});
