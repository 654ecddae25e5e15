import { elementCount, sameShape, type Shape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Primitives } from "../lowering/builder";
import {
  accumulatorOf,
  inputGradient,
  inverseDeviation,
  isOnCpu,
  meanOver,
  normalised,
  parameterDtype,
  parameterGradients,
  statisticsOf,
  weighted,
} from "../lowering/normalisation";
import { wanted } from "../lowering/output-mask";
import { unspecifiedWhere } from "../lowering/unspecified";
import { allDims, formatShape, unsqueeze, wrapDim } from "../lowering/views";
import {
  type Arguments,
  bool,
  float,
  ignored,
  int,
  ints,
  list,
  optional,
  tensor,
  withDefault,
} from "../parameters";
import { requireFloat } from "../promotion";

const affine = { weight: optional(tensor), bias: optional(tensor) };

/** An input as rows of the normalised size. */
function rowsOf(input: View, sizes: Shape, parameters: Record<string, View | null>, p: Primitives) {
  if (sizes.length === 0 || !sameShape(input.shape.slice(-sizes.length), sizes)) {
    throw new Misuse(
      `normalized_shape is ${formatShape(sizes)}: pass the last sizes of the input's ` +
        formatShape(input.shape),
    );
  }
  for (const [name, parameter] of Object.entries(parameters)) {
    if (!parameter || sameShape(parameter.shape, sizes)) continue;
    throw new Misuse(
      `${name} is ${formatShape(parameter.shape)}: pass one of ${formatShape(sizes)}`,
    );
  }
  const leading = input.shape.slice(0, -sizes.length);
  return {
    asRows: (x: View) => p.reshape(x, [elementCount(leading), elementCount(sizes)]),
    asColumn: (statistic: View) => p.reshape(statistic, [elementCount(leading), 1]),
    asSaved: (statistic: View) => p.reshape(statistic, [...leading, ...sizes.map(() => 1)]),
  };
}

function layerNormOf(
  { input, normalized_shape, weight, bias, eps }: Arguments<typeof layerArguments>,
  p: Primitives,
): View[] {
  const { asRows, asSaved } = rowsOf(input, normalized_shape, { weight, bias }, p);
  const statistics = statisticsOf(asRows(input), [1], eps, p);
  const [mean, rstd] = [statistics.mean, statistics.rstd].map(asSaved);
  const output = normalised(input, { mean, rstd }, weight, bias, p);
  if (elementCount(normalized_shape) > 0) return [output, mean, rstd];
  // The statistics of no elements are 0 or NaN, by kernel.
  return [output, ...[mean, rstd].map((x) => unspecifiedWhere(p.cast(true, "bool"), x))];
}

const layerArguments = {
  input: tensor,
  normalized_shape: ints,
  ...affine,
  eps: withDefault(float, 1e-5),
};

export const nativeLayerNorm = defineOp({
  name: "aten.native_layer_norm.default",
  args: layerArguments,
  dtype({ input, weight, bias }) {
    const onCpu = parameterDtype(input, { weight, bias });
    const saved = isOnCpu(input) ? onCpu : accumulatorOf(input);
    return [input.dtype, saved, saved];
  },
  lower: layerNormOf,
});

/** This form arrives whole under inference mode. */
export const layerNorm = defineOp({
  name: "aten.layer_norm.default",
  args: { ...layerArguments, cudnn_enable: ignored },
  dtype: ({ input }) => requireFloat(input.dtype),
  lower: (args, p) => layerNormOf(args, p)[0],
});

export const layerNormBackward = defineOp({
  name: "aten.native_layer_norm_backward.default",
  args: {
    grad_out: tensor,
    input: tensor,
    normalized_shape: ints,
    mean: tensor,
    rstd: tensor,
    ...affine,
    output_mask: list(bool),
  },
  dtype({ input, weight, bias }) {
    const parameters = parameterDtype(input, { weight, bias });
    return [input.dtype, parameters, parameters];
  },
  lower({ grad_out, input, normalized_shape, mean, rstd, weight, output_mask }, p) {
    const { asRows, asColumn } = rowsOf(input, normalized_shape, { weight }, p);
    const statistics = { mean: asColumn(mean), rstd: asColumn(rstd) };
    const x = asRows(input);
    const ofInput = inputGradient(asRows(weighted(grad_out, weight, p)), x, statistics, [1], p);
    const ofParameters = parameterGradients(asRows(grad_out), x, statistics, [0], p);
    const shaped = ofParameters.map((gradient) => p.reshape(gradient, normalized_shape));
    return wanted([p.reshape(ofInput, input.shape), ...shaped], output_mask);
  },
});

const grouping = { N: int, C: int, HxW: int, group: int };

/** An input as [batch, groups, channels in a group, places]. */
function groupsOf({ N, C, HxW, group }: Arguments<typeof grouping>, p: Primitives) {
  if (group < 1 || C % group !== 0) {
    throw new Misuse(`${C} channels do not split into ${group} groups: pass a divisor of ${C}`);
  }
  return {
    asGroups: (x: View) => p.reshape(x, [N, group, C / group, HxW]),
    perGroup: (statistic: View) => p.reshape(statistic, [N, group, 1, 1]),
    perChannel: (parameter: View | null) =>
      parameter && p.reshape(parameter, [group, C / group, 1]),
  };
}

export const groupNorm = defineOp({
  name: "aten.native_group_norm.default",
  args: { input: tensor, ...affine, ...grouping, eps: float },
  dtype({ input, weight, bias }) {
    const saved = parameterDtype(input, { weight, bias });
    return [input.dtype, saved, saved];
  },
  lower({ input, weight, bias, eps, ...sizes }, p) {
    const { asGroups, perChannel } = groupsOf(sizes, p);
    const x = asGroups(input);
    const statistics = statisticsOf(x, [2, 3], eps, p);
    const output = normalised(x, statistics, perChannel(weight), perChannel(bias), p);
    const saved = [statistics.mean, statistics.rstd].map((s) =>
      p.reshape(s, [sizes.N, sizes.group]),
    );
    return [p.reshape(output, input.shape), ...saved];
  },
});

export const groupNormBackward = defineOp({
  name: "aten.native_group_norm_backward.default",
  args: {
    grad_out: tensor,
    input: tensor,
    mean: tensor,
    rstd: tensor,
    weight: optional(tensor),
    ...grouping,
    output_mask: list(bool),
  },
  dtype: ({ input, mean }) => [input.dtype, mean.dtype, mean.dtype],
  lower({ grad_out, input, mean, rstd, weight, output_mask, ...sizes }, p) {
    const { asGroups, perGroup, perChannel } = groupsOf(sizes, p);
    const [grad, x] = [grad_out, input].map(asGroups);
    const statistics = { mean: perGroup(mean), rstd: perGroup(rstd) };
    const ofInput = inputGradient(weighted(grad, perChannel(weight), p), x, statistics, [2, 3], p);
    const ofParameters = parameterGradients(grad, x, statistics, [0, 3], p);
    return wanted([p.reshape(ofInput, input.shape), ...ofParameters], output_mask);
  },
});

export const rmsNorm = defineOp({
  name: "aten._fused_rms_norm.default",
  args: { input: tensor, normalized_shape: ints, weight: optional(tensor), eps: optional(float) },
  dtype: ({ input }) => [requireFloat(input.dtype), accumulatorOf(input)],
  lower({ input, normalized_shape, weight, eps }, p) {
    const { asRows, asSaved } = rowsOf(input, normalized_shape, { weight }, p);
    const machineEpsilon = input.dtype === "float64" ? 2 ** -52 : 2 ** -23;
    const meanSquare = meanOver(asRows(p.mul(input, input)), [1], p);
    const rstd = asSaved(inverseDeviation(meanSquare, eps ?? machineEpsilon, p));
    return [weighted(p.mul(input, rstd), weight, p), rstd];
  },
});

export const rmsNormBackward = defineOp({
  name: "aten._fused_rms_norm_backward.default",
  args: {
    grad_out: tensor,
    input: tensor,
    normalized_shape: ints,
    rstd: tensor,
    weight: optional(tensor),
    output_mask: list(bool),
  },
  dtype: ({ input, weight }) => [input.dtype, parameterDtype(input, { weight })],
  lower({ grad_out, input, normalized_shape, rstd, weight, output_mask }, p) {
    const { asRows, asColumn } = rowsOf(input, normalized_shape, { weight }, p);
    const unit = p.mul(asRows(input), asColumn(rstd));
    const grad = asRows(weighted(grad_out, weight, p));
    const across = p.sub(grad, p.mul(unit, meanOver(p.mul(grad, unit), [1], p)));
    const ofInput = p.reshape(p.mul(across, asColumn(rstd)), input.shape);
    const ofWeight = p.reshape(p.sum(p.mul(asRows(grad_out), unit), 0), normalized_shape);
    return wanted([ofInput, ofWeight], output_mask);
  },
});

/** The sum over every dimension but one, in the shape of `like`. */
function sumExcept(x: View, dim: number, like: View, p: Primitives): View {
  const terms = unsqueeze(x, -1);
  const others = allDims(terms).toSpliced(wrapDim(dim, x.shape.length), 1);
  return p.reshape(p.sum(terms, others), like.shape);
}

export const weightNorm = defineOp({
  name: "aten._weight_norm_interface.default",
  args: { v: tensor, g: tensor, dim: withDefault(int, 0) },
  dtype: ({ v, g }) => [requireFloat(v.dtype), accumulatorOf(g)],
  lower({ v, g, dim }, p) {
    const norms = p.sqrt(sumExcept(p.mul(v, v), dim, g, p));
    return [p.mul(v, p.div(g, norms)), norms];
  },
});

export const weightNormBackward = defineOp({
  name: "aten._weight_norm_interface_backward.default",
  args: { grad_w: tensor, saved_v: tensor, saved_g: tensor, saved_norms: tensor, dim: int },
  dtype: ({ saved_v, saved_g }) => [saved_v.dtype, saved_g.dtype],
  lower({ grad_w, saved_v: v, saved_g: g, saved_norms: norms, dim }, p) {
    const ofLength = p.div(sumExcept(p.mul(grad_w, v), dim, g, p), norms);
    const across = p.sub(grad_w, p.mul(v, p.div(ofLength, norms)));
    return [p.mul(across, p.div(g, norms)), ofLength];
  },
});
