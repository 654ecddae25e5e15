/** The negative log likelihood of class indices, which is the second half of cross entropy. */
import type { Dtype } from "../../../kernels/dtype";
import { elementCount, sameShape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { reduction } from "../lowering/loss-reduction";
import { unspecifiedWhere } from "../lowering/unspecified";
import { formatShape } from "../lowering/views";
import { type Arguments, optional, scalar, tensor } from "../parameters";
import { requireFloat, sharedDtype } from "../promotion";

const parameters = {
  self: tensor,
  target: tensor,
  weight: optional(tensor),
  reduction,
  ignore_index: scalar,
};

type Classified = Arguments<typeof parameters>;

function lossDtype({ self, target, weight }: Classified): Dtype {
  if (target.dtype !== "int64" && target.dtype !== "uint8") {
    throw new Misuse(`target must hold class indices as int64, not ${target.dtype}: cast it`);
  }
  return requireFloat(sharedDtype({ self, weight }));
}

/** The input is [classes], or [batch, classes, …]. Each sample is at one place beside the classes. */
function shapesOf({ self, target, weight }: Classified) {
  const classDim = self.shape.length > 1 ? 1 : 0;
  const classes = self.shape.at(classDim);
  if (classes === undefined) throw new Misuse("the input is 0-d: give it a dimension of classes");
  const samples = self.shape.toSpliced(classDim, 1);
  const isSingle = classDim === 0 && elementCount(target.shape) === 1;
  if (!isSingle && !sameShape(target.shape, samples)) {
    throw new Misuse(
      `for an input of the shape ${formatShape(self.shape)}, the target must have the shape ` +
        `${formatShape(samples)}, not ${formatShape(target.shape)}: pass one class index per sample`,
    );
  }
  if (weight && elementCount(weight.shape) !== classes) {
    throw new Misuse(
      `weight has the shape ${formatShape(weight.shape)}: pass one for each of the ${classes} classes`,
    );
  }
  return { classDim, classes, samples };
}

/** For each sample: whether it counts, its weight, and its class's row-major place in the input. */
function samplesOf(args: Classified, p: Builder): Record<"counts" | "weights" | "places", View> {
  const { classes, samples } = shapesOf(args);
  const labels = p.cast(p.reshape(args.target, samples), "int64");
  const counts = p.ne(labels, args.ignore_index);
  p.require(
    p.or(p.not(counts), p.and(p.ge(labels, 0), p.lt(labels, classes))),
    `a target is out of bounds: each must be in [0, ${classes - 1}], or be the ignored index ${args.ignore_index}`,
  );
  const label = p.cast(p.where(counts, labels, 0), "int32");
  const weights = p.where(counts, args.weight ? p.take(args.weight, label) : p.toFloat(1), 0);

  const inner = elementCount(samples.slice(1));
  const sample = p.reshape(p.iota(elementCount(samples)), samples);
  const within = p.rem(sample, inner);
  const firstClass = p.add(p.mul(p.sub(sample, within), classes), within);
  return { counts, weights, places: p.add(firstClass, p.mul(label, inner)) };
}

export const nllLoss = defineOp({
  name: "aten.nll_loss_forward.default",
  aliases: ["aten.nll_loss2d_forward.default"],
  out: ["aten.nll_loss_forward.output", "aten.nll_loss2d_forward.output"],
  args: parameters,
  dtype: lossDtype,
  lower(args, p) {
    const { counts, weights, places } = samplesOf(args, p);
    const losses = p.where(counts, p.neg(p.mul(p.take(args.self, places), weights)), 0);
    const total = (x: View) => p.reshape(p.sum(x), []);
    const totalWeight = total(weights);
    if (args.reduction === "none") {
      // Nothing reads the total then, and each of PyTorch's kernels leaves something else in it.
      const unused = args.self.shape.length > 1 ? p.toFloat(0) : totalWeight;
      return [losses, unspecifiedWhere(p.cast(true, "bool"), unused)];
    }
    const sum = total(losses);
    return [args.reduction === "sum" ? sum : p.div(sum, totalWeight), totalWeight];
  },
});

export const nllLossBackward = defineOp({
  name: "aten.nll_loss_backward.default",
  aliases: ["aten.nll_loss2d_backward.default"],
  out: ["aten.nll_loss_backward.grad_input", "aten.nll_loss2d_backward.grad_input"],
  args: { grad_output: tensor, ...parameters, total_weight: tensor },
  dtype: (args) => lossDtype(args),
  lower(args, p) {
    const { grad_output, self, total_weight } = args;
    const { counts, weights, places } = samplesOf(args, p);
    const incoming = p.reshape(grad_output, args.reduction === "none" ? counts.shape : []);
    const shared = args.reduction === "mean" ? p.div(incoming, total_weight) : incoming;
    const gradients = p.where(counts, p.neg(p.mul(weights, shared)), 0);
    return p.put("assign", p.assemble(self.shape, p.dtype, 0, []), places, gradients);
  },
});
