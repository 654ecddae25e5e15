import type { Tensor } from "../../api/tensor";
import { aten } from "../../runtime/dispatch";
import { type Formulas, only, unary } from "../formula";

const square = (x: Tensor) => x.mul(x);
const oneMinusSquare = (x: Tensor) => square(x).neg().add(1);
const ERF_SLOPE = 2 / Math.sqrt(Math.PI);

export const functions: Formulas = {
  abs: unary(({ g, self }) => g.mul(self.sign())),
  frac: unary(({ g }) => g),
  reciprocal: unary(({ g, result }) => g.neg().mul(square(result))),
  sqrt: unary(({ g, result }) => g.div(result.mul(2))),
  rsqrt: unary(({ g, result }) => g.mul(-0.5).mul(result.pow(3))),
  exp: unary(({ g, result }) => g.mul(result)),
  exp2: unary(({ g, result }) => g.mul(result).mul(Math.LN2)),
  expm1: unary(({ g, result }) => g.mul(result.add(1))),
  log: unary(({ g, self }) => g.div(self)),
  log2: unary(({ g, self }) => g.div(self.mul(Math.LN2))),
  log10: unary(({ g, self }) => g.div(self.mul(Math.LN10))),
  log1p: unary(({ g, self }) => g.div(self.add(1))),
  sin: unary(({ g, self }) => g.mul(self.cos())),
  sinc: unary(({ g, self, result }) =>
    only(self.ne(0), g.mul(self.mul(Math.PI).cos().sub(result).div(self))),
  ),
  cos: unary(({ g, self }) => g.mul(self.sin().neg())),
  tan: unary(({ g, result }) => g.mul(square(result).add(1))),
  asin: unary(({ g, self }) => g.mul(oneMinusSquare(self).rsqrt())),
  acos: unary(({ g, self }) => g.mul(oneMinusSquare(self).rsqrt().neg())),
  atan: unary(({ g, self }) => g.div(square(self).add(1))),
  sinh: unary(({ g, self }) => g.mul(self.cosh())),
  cosh: unary(({ g, self }) => g.mul(self.sinh())),
  asinh: unary(({ g, self }) => g.mul(square(self).add(1).rsqrt())),
  acosh: unary(({ g, self }) => g.mul(square(self).sub(1).rsqrt())),
  atanh: unary(({ g, self }) => g.div(oneMinusSquare(self))),
  erf: unary(({ g, self }) => square(self).neg().exp().mul(ERF_SLOPE).mul(g)),
  erfc: unary(({ g, self }) => square(self).neg().exp().mul(-ERF_SLOPE).mul(g)),
  erfinv: unary(({ g, result }) => square(result).exp().div(ERF_SLOPE).mul(g)),
  deg2rad: unary(({ g }) => g.mul(Math.PI / 180)),
  rad2deg: unary(({ g }) => g.mul(180 / Math.PI)),
  nan_to_num: unary(({ g, self }) => only(self.isfinite(), g)),
  logit: unary(({ g, self, eps }) => aten("logit_backward.default", [g, self, eps]), "eps"),
};
