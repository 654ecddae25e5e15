import type { Tensor } from "../../api/tensor";
import { aten } from "../../runtime/dispatch";
import {
  type Derivative,
  type Formulas,
  numberOf,
  only,
  type Saved,
  unary,
  wrap,
  zeros,
} from "../formula";

const OVER_DIMS = "dim>dims keepdim";

function reducedDims({ self, dims }: Saved): number[] {
  const given = [dims ?? []].flat().map((dim) => wrap(dim, self));
  return self.shape.map((_, dim) => dim).filter((dim) => given.length === 0 || given.includes(dim));
}

function reducedCount(saved: Saved): number {
  return reducedDims(saved).reduce((count, dim) => count * saved.self.shape[dim], 1);
}

/** A result or its gradient, with each reduced dimension at size 1. */
function aligned(reduced: Tensor, saved: Saved): Tensor {
  const dims = reducedDims(saved);
  if (reduced.shape.length === 0 || saved.keepdim) return reduced;
  return reduced.reshape(saved.self.shape.map((size, dim) => (dims.includes(dim) ? 1 : size)));
}

const spread = (saved: Saved) => aligned(saved.g, saved).expand(saved.self.shape);
const total = (x: Tensor, saved: Saved) => x.sum(reducedDims(saved), true);

/** The elements that equal the result share its gradient. */
function amongEquals(saved: Saved): Tensor {
  const result = aligned(saved.result, saved);
  const bothNan = saved.self.isnan().logicalAnd(result.isnan());
  const isEqual = saved.self.eq(result);
  const chosen = saved.dims === undefined ? isEqual.logicalOr(bothNan) : isEqual;
  return aligned(saved.g, saved).div(total(chosen, saved)).mul(chosen);
}

/** For ops that return values and the indices that they came from. */
function toIndices(fallbackDim: number): Derivative {
  return ({ g, self, results, dim = fallbackDim }) => {
    if (self.shape.length === 0) return g;
    const full = (x: Tensor) => (x.shape.length < self.shape.length ? x.unsqueeze(dim) : x);
    return aten("scatter_add.default", [zeros(self.shape, g), dim, full(results[1]), full(g)]);
  };
}

function variance(gradient: Tensor, saved: Saved): Tensor {
  const { self, correction, unbiased } = saved;
  const freedom = reducedCount(saved) - numberOf(correction, unbiased === false ? 0 : 1);
  const centred = self.sub(self.mean(reducedDims(saved), true));
  return aligned(gradient, saved)
    .mul(2 / Math.max(freedom, 0))
    .mul(centred);
}

function deviation(gradient: Tensor, saved: Saved): Tensor {
  const { result } = saved;
  return variance(gradient.div(result.mul(2)).maskedFill(result.eq(0), 0), saved);
}

function withMean(ofSpread: typeof variance) {
  const derivative: Derivative = (saved) => {
    const [first, second] = saved.gradients;
    const ofMean = second && spread({ ...saved, g: second }).div(reducedCount(saved));
    return first ? ofSpread(first, saved).add(ofMean ?? 0) : ofMean;
  };
  return { ...unary(derivative, "dim>dims"), everyResult: true };
}

/** The product of the other elements, without dividing by a zero. */
function product(saved: Saved): Tensor {
  const self = saved.self.to(saved.g.dtype);
  const isZero = self.eq(0);
  const nonZero = self.maskedFill(isZero, 1);
  const [dim] = [saved.dims].flat();
  const all = dim === undefined ? nonZero.prod() : nonZero.prod(dim, true);
  const otherZeros = total(isZero, saved).sub(isZero.long());
  return aligned(saved.g, saved).mul(only(otherZeros.eq(0), all.div(nonZero)));
}

function vectorNorm(saved: Saved): Tensor {
  const { self } = saved;
  const order = numberOf(saved.ord, 2);
  const [g, norm] = [aligned(saved.g, saved), aligned(saved.result, saved)];
  if (order === 0) return zeros(self.shape, g);
  if (order === 1) return self.sign().mul(g);
  if (order === 2) return g.mul(self.div(norm).maskedFill(norm.eq(0), 0));
  if (!Number.isFinite(order)) {
    const chosen = self.abs().eq(norm).logicalOr(self.isnan());
    return self
      .sign()
      .mul(chosen)
      .mul(g.div(total(chosen, saved)));
  }
  const slope = self.sign().mul(
    self
      .abs()
      .div(norm)
      .pow(order - 1),
  );
  return g.mul(only(self.ne(0).logicalAnd(norm.ne(0)), slope));
}

function sumFromEnd(x: Tensor, dim = 0): Tensor {
  return x.shape.length === 0 ? x : x.flip([dim]).cumsum(dim).flip([dim]);
}

/** Before a row's first zero it is a quotient, at that zero a product without it, and then zero. */
function runningProduct({ g, self, result, dim = 0 }: Saved): Tensor {
  const isZero = self.eq(0);
  const zerosSoFar = isZero.cumsum(dim);
  const isFirstZero = isZero.logicalAnd(zerosSoFar.eq(1));
  const before = only(zerosSoFar.eq(0), sumFromEnd(g.mul(result), dim).div(self));
  const without = self.maskedFill(isFirstZero, 1).cumprod(dim);
  return before.add(only(isFirstZero, sumFromEnd(g.mul(without), dim)));
}

const picked = unary(toIndices(-1), "dim keepdim");

export const reductions: Formulas = {
  sum: unary(spread, OVER_DIMS),
  nansum: unary((saved) => spread(saved).maskedFill(saved.self.isnan(), 0), OVER_DIMS),
  mean: unary((saved) => spread(saved).div(reducedCount(saved)), OVER_DIMS),
  prod: unary(product, OVER_DIMS),
  amax: unary(amongEquals, OVER_DIMS),
  amin: unary(amongEquals, OVER_DIMS),
  "max.default": unary(amongEquals),
  "min.default": unary(amongEquals),
  "median.default": unary(amongEquals),
  "max.dim": picked,
  "min.dim": picked,
  "median.dim": picked,
  kthvalue: unary(toIndices(-1), "k dim keepdim"),
  topk: unary(toIndices(-1), "k dim"),
  sort: unary(toIndices(-1), "dim"),
  cummax: picked,
  cummin: picked,
  "var.correction": unary((saved) => variance(saved.g, saved), "dim>dims"),
  "std.correction": unary((saved) => deviation(saved.g, saved), "dim>dims"),
  "var_mean.correction": withMean(variance),
  "std_mean.correction": withMean(deviation),
  logsumexp: unary(
    (saved) => aligned(saved.g, saved).mul(saved.self.sub(aligned(saved.result, saved)).exp()),
    OVER_DIMS,
  ),
  linalg_vector_norm: unary(vectorNorm, `ord ${OVER_DIMS}`),
  cumsum: unary(({ g, dim }) => sumFromEnd(g, dim), "dim"),
  cumprod: unary(runningProduct, "dim"),
  trace: unary(({ g, self }) =>
    aten("diagonal_backward.default", [g.expand([Math.min(...self.shape)]), self.shape, 0, 0, 1]),
  ),
};
