import type { Dtype } from "../../../kernels/dtype";
import { elementCount } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Primitives } from "../lowering/builder";
import {
  accumulatorOf,
  inputGradient,
  inverseDeviation,
  isOnCpu,
  normalised,
  parameterDtype,
  parameterGradients,
  type Statistics,
  statisticsOf,
  weighted,
} from "../lowering/normalisation";
import { wanted } from "../lowering/output-mask";
import { allDims, expand, formatShape } from "../lowering/views";
import { type Arguments, bool, float, ignored, list, optional, tensor } from "../parameters";
import { requireFloat } from "../promotion";
import type { Tensor } from "../tensor";

const operands = { input: tensor, weight: optional(tensor), bias: optional(tensor) };
const running = { running_mean: optional(tensor), running_var: optional(tensor) };
const rates = { momentum: float, eps: float };
const forward = { ...operands, ...running, training: bool, ...rates };

type Forward = Arguments<typeof forward>;

function channelsOf(input: Tensor, p: Primitives) {
  const { shape } = input;
  if (shape.length < 2) {
    throw new Misuse(`the input is ${formatShape(shape)}: pass it as [batch, channels, …]`);
  }
  function perChannel(x: View): View {
    if (elementCount(x.shape) === shape[1]) return p.reshape(x, shape.slice(1).fill(1, 1));
    throw new Misuse(
      `the input ${formatShape(shape)} has ${shape[1]} channels, but a parameter or statistic ` +
        `is ${formatShape(x.shape)}: channels go in dimension 1`,
    );
  }
  return { dims: allDims(input).toSpliced(1, 1), perChannel };
}

function runningStatistics(
  args: Pick<Forward, "input" | "running_mean" | "running_var" | "eps">,
  p: Primitives,
): Statistics {
  const { running_mean, running_var } = args;
  if (!running_mean || !running_var) {
    throw new Misuse("evaluation needs running statistics: pass them, or set training");
  }
  const { perChannel } = channelsOf(args.input, p);
  return {
    mean: perChannel(running_mean),
    rstd: inverseDeviation(perChannel(running_var), args.eps, p),
  };
}

/** Outside training, only CUDA's own kernel fills the saved statistics. */
function normaliseBatch(args: Forward, p: Primitives, alwaysSaves = !isOnCpu(args.input)) {
  const { input, weight, bias, momentum } = args;
  const { dims, perChannel } = channelsOf(input, p);
  const ofBatch = statisticsOf(input, dims, args.eps, p);
  const used = args.training ? ofBatch : runningStatistics(args, p);
  const output = normalised(input, used, weight && perChannel(weight), bias && perChannel(bias), p);
  const saved = [used.mean, used.rstd].map((statistic) =>
    args.training || alwaysSaves ? p.flatten(statistic) : expand(p.toFloat(0), [0]),
  );

  const count = elementCount(input.shape.toSpliced(1, 1));
  const unbiased = p.mul(ofBatch.variance, count / (count - 1));
  const update = (target: Tensor | null, latest: View) => {
    if (!target || !args.training) return [];
    const value = p.add(p.mul(perChannel(target), 1 - momentum), p.mul(latest, momentum));
    return [{ target, value: p.reshape(value, target.shape) }];
  };
  const writes = [
    ...update(args.running_mean, ofBatch.mean),
    ...update(args.running_var, unbiased),
  ];
  return { outputs: [output, ...saved], writes };
}

function forwardDtypes(
  args: Arguments<typeof operands> & Partial<Arguments<typeof running>>,
): Dtype[] {
  const { input, weight, bias, running_mean = null, running_var = null } = args;
  const saved = isOnCpu(input)
    ? parameterDtype(input, { weight, bias, running_mean, running_var })
    : accumulatorOf(input);
  return [requireFloat(input.dtype), saved, saved];
}

export const nativeBatchNorm = defineOp({
  name: "aten.native_batch_norm.default",
  aliases: ["aten._native_batch_norm_legit.default"],
  out: ["aten.native_batch_norm.out", "aten._native_batch_norm_legit.out"],
  args: forward,
  dtype: forwardDtypes,
  lower: (args, p) => normaliseBatch(args, p),
});

/** This form arrives whole under inference mode. */
export const batchNorm = defineOp({
  name: "aten.batch_norm.default",
  args: { ...forward, cudnn_enabled: ignored },
  dtype: forwardDtypes,
  lower(args, p) {
    const { outputs, writes } = normaliseBatch(args, p);
    return { outputs: outputs[0], writes };
  },
});

export const cudnnBatchNorm = defineOp({
  name: "aten.cudnn_batch_norm.default",
  args: forward,
  dtype: forwardDtypes,
  lower: (args, p) => normaliseBatch(args, p, false),
});

export const withoutRunningStatistics = defineOp({
  name: "aten._native_batch_norm_legit.no_stats",
  out: ["aten._native_batch_norm_legit.no_stats_out"],
  args: { ...operands, training: bool, ...rates },
  dtype: forwardDtypes,
  lower: (args, p) => normaliseBatch({ ...args, running_mean: null, running_var: null }, p),
});

export const inOneMode = Object.entries({
  _batch_norm_with_update: true,
  _batch_norm_no_update: false,
  _native_batch_norm_legit_no_training: false,
}).map(([name, training]) =>
  defineOp({
    name: `aten.${name}.default`,
    args: { ...operands, ...running, ...rates },
    dtype: forwardDtypes,
    lower: (args, p) => normaliseBatch({ ...args, training }, p),
  }),
);

const remembered = {
  weight: optional(tensor),
  ...running,
  save_mean: optional(tensor),
  save_invstd: optional(tensor),
};
const backward = { grad_out: tensor, input: tensor, ...remembered, train: bool, eps: float };

function gradientsOf(args: Arguments<typeof backward>, p: Primitives): View[] {
  const { grad_out, input, weight, save_mean, save_invstd, train } = args;
  const { dims, perChannel } = channelsOf(input, p);
  const statistics =
    train && save_mean && save_invstd
      ? { mean: perChannel(save_mean), rstd: perChannel(save_invstd) }
      : runningStatistics(args, p);
  const unweighted = train
    ? inputGradient(grad_out, input, statistics, dims, p)
    : p.mul(grad_out, statistics.rstd);
  return [
    weighted(unweighted, weight && perChannel(weight), p),
    ...parameterGradients(grad_out, input, statistics, dims, p),
  ];
}

function gradientDtypes({ input, weight }: Pick<Forward, "input" | "weight">): Dtype[] {
  const parameters = parameterDtype(input, { weight });
  return [input.dtype, parameters, parameters];
}

export const batchNormBackward = defineOp({
  name: "aten.native_batch_norm_backward.default",
  aliases: ["aten.batch_norm_backward.default"],
  args: { ...backward, output_mask: list(bool), reserve: ignored },
  dtype: gradientDtypes,
  lower: (args, p) => wanted(gradientsOf(args, p), args.output_mask),
});

export const cudnnBatchNormBackward = defineOp({
  name: "aten.cudnn_batch_norm_backward.default",
  args: { input: tensor, grad_out: tensor, ...remembered, eps: float, reserveSpace: ignored },
  dtype: gradientDtypes,
  lower: (args, p) => gradientsOf({ ...args, train: true }, p),
});
