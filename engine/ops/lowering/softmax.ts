import { elementCount } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import type { Primitives } from "./builder";

export function softmaxOf(x: View, dim: number, p: Primitives): View {
  if (elementCount(x.shape) === 0) return x;
  const weights = p.exp(p.sub(x, p.max(x, dim)));
  return p.div(weights, p.sum(weights, dim));
}

export function logSoftmaxOf(x: View, dim: number, p: Primitives): View {
  if (elementCount(x.shape) === 0) return x;
  const shifted = p.sub(x, p.max(x, dim));
  return p.sub(shifted, p.log(p.sum(p.exp(shifted), dim)));
}

/** Where a whole row is -inf, its probabilities and its log-sum-exp are 0 rather than NaN. */
export function safeSoftmaxOf(x: View, dim: number, p: Primitives) {
  const greatest = p.max(x, dim);
  const isMasked = p.eq(greatest, -Infinity);
  const shift = p.where(isMasked, 0, greatest);
  const weights = p.exp(p.sub(x, shift));
  const total = p.where(isMasked, 1, p.sum(weights, dim));
  return { probabilities: p.div(weights, total), logSumExp: p.add(shift, p.log(total)), isMasked };
}

/** Multiplied out, as CUDA computes it. */
export function softmaxGradient(grad: View, output: View, dim: number, p: Primitives): View {
  const weighted = p.mul(grad, output);
  return p.sub(weighted, p.mul(output, p.sum(weighted, dim)));
}

/** Type 0 masks pairs of positions, type 1 each batch's keys, and type 2 has the scores' shape. */
export function alignedMask(mask: View, type: number | null, scores: View, p: Primitives): View {
  const masksKeys = type === 1 && mask.shape.length === 2 && scores.shape.length === 4;
  return masksKeys ? p.reshape(mask, [mask.shape[0], 1, 1, mask.shape[1]]) : mask;
}
