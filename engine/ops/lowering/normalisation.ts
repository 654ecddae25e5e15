/** What layer, group and batch norm share. Statistics and parameters broadcast against `x`. */
import type { Dtype } from "../../../kernels/dtype";
import { elementCount } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { requireFloat, sharedDtype } from "../promotion";
import type { Tensor } from "../tensor";
import type { Primitives } from "./builder";

export interface Statistics {
  mean: View;
  /** One over the standard deviation. */
  rstd: View;
}

/** The dtype in which PyTorch's kernels accumulate. */
export function accumulatorOf({ dtype }: Tensor): Dtype {
  return dtype === "float64" ? dtype : "float32";
}

/** The input's own dtype, or float32 where a 16-bit input comes with such parameters. */
export function parameterDtype(input: Tensor, parameters: Record<string, Tensor | null>): Dtype {
  requireFloat(input.dtype);
  if (Object.values(parameters).every((parameter) => parameter === null)) return input.dtype;
  const dtype = sharedDtype(parameters);
  if (dtype === input.dtype || dtype === accumulatorOf(input)) return dtype;
  throw new Misuse(
    `the input is ${input.dtype}, but the parameters are ${dtype}: cast one of them`,
  );
}

export function isOnCpu({ argument }: Tensor): boolean {
  return argument.device === "cpu";
}

export function meanOver(x: View, dims: readonly number[], p: Primitives): View {
  return p.div(p.sum(x, dims), elementCount(dims.map((dim) => x.shape[dim])));
}

export function inverseDeviation(variance: View, eps: number, p: Primitives): View {
  return p.div(1, p.sqrt(p.add(variance, eps)));
}

export function statisticsOf(x: View, dims: readonly number[], eps: number, p: Primitives) {
  const mean = meanOver(x, dims, p);
  const centred = p.sub(x, mean);
  const variance = meanOver(p.mul(centred, centred), dims, p);
  return { mean, variance, rstd: inverseDeviation(variance, eps, p) };
}

/**
 * (x - mean) × factor. PyTorch's kernels multiply this out, which rounds at the size of the mean.
 * The products by 1 put those roundings into the allowance, and leave the value as it is.
 */
function centredTimes(x: View, mean: View, factor: View, p: Primitives): View {
  return p.mul(p.sub(p.mul(x, 1), p.mul(mean, 1)), factor);
}

export function weighted(x: View, weight: View | null, p: Primitives): View {
  return weight ? p.mul(x, weight) : x;
}

export function normalised(
  x: View,
  { mean, rstd }: Statistics,
  weight: View | null,
  bias: View | null,
  p: Primitives,
): View {
  const scaled = centredTimes(x, mean, weighted(rstd, weight, p), p);
  return bias ? p.add(scaled, bias) : scaled;
}

/** For statistics that were taken from `x` over `dims`. */
export function inputGradient(
  grad: View,
  x: View,
  { mean, rstd }: Statistics,
  dims: readonly number[],
  p: Primitives,
): View {
  const along = p.mul(meanOver(centredTimes(x, mean, grad, p), dims, p), rstd);
  const throughVariance = centredTimes(x, mean, p.mul(along, rstd), p);
  return p.mul(p.sub(p.sub(grad, meanOver(grad, dims, p)), throughVariance), rstd);
}

/** Those of the weight and the bias, flat, where both are shared over `dims`. */
export function parameterGradients(
  grad: View,
  x: View,
  { mean, rstd }: Statistics,
  dims: readonly number[],
  p: Primitives,
): View[] {
  const terms = [centredTimes(x, mean, p.mul(grad, rstd), p), grad];
  return terms.map((term) => p.flatten(p.sum(term, dims)));
}
