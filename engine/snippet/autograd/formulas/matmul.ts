import type { Tensor } from "../../api/tensor";
import { aten } from "../../runtime/dispatch";
import { type Derivative, formula, type Formulas, scaled } from "../formula";

type Product = Record<"mat1" | "mat2", Derivative>;

const matrices: Product = {
  mat1: ({ g, mat2 }) => g.mm(mat2.t()),
  mat2: ({ g, mat1 }) => mat1.t().mm(g),
};

const batches: Product = {
  mat1: ({ g, mat2 }) => g.bmm(mat2.transpose(1, 2)),
  mat2: ({ g, mat1 }) => mat1.transpose(1, 2).bmm(g),
};

const summedBatches: Product = {
  mat1: (saved) => batches.mat1({ ...saved, g: saved.g.expand([saved.mat1.shape[0], -1, -1]) }),
  mat2: (saved) => batches.mat2({ ...saved, g: saved.g.expand([saved.mat1.shape[0], -1, -1]) }),
};

const matrixByVector: Product = {
  mat1: ({ g, mat2 }) => g.unsqueeze(1).mul(mat2),
  mat2: ({ g, mat1 }) => mat1.t().mv(g),
};

const vectors: Product = {
  mat1: ({ g, mat2 }) => g.mul(mat2),
  mat2: ({ g, mat1 }) => g.mul(mat1),
};

/** `beta * self + alpha * product`. */
function added({ mat1, mat2 }: Product) {
  return formula("self mat1 mat2", {
    self: ({ g, beta }) => scaled(g, beta),
    mat1: (saved) => mat1({ ...saved, g: scaled(saved.g, saved.alpha) }),
    mat2: (saved) => mat2({ ...saved, g: scaled(saved.g, saved.alpha) }),
  });
}

/** For the distances from the rows of `own` to those of `rest`. */
function euclidean(g: Tensor, own: Tensor, rest: Tensor, lengths: Tensor): Tensor {
  const ratio = g.div(lengths).maskedFill(lengths.eq(0), 0);
  return own.mul(ratio.sum(-1, true)).sub(ratio.matmul(rest));
}

export const matmul: Formulas = {
  mm: formula("mat1 mat2", matrices),
  bmm: formula("mat1 mat2", batches),
  mv: formula("mat1 mat2", matrixByVector),
  dot: formula("mat1 mat2", vectors),
  vdot: formula("mat1 mat2", vectors),
  addmm: added(matrices),
  baddbmm: added(batches),
  addbmm: added(summedBatches),
  addmv: added(matrixByVector),
  _cdist_forward: formula("mat1 mat2 p", {
    mat1: ({ g, mat1, mat2, p, result }) =>
      aten("_cdist_backward.default", [g, mat1, mat2, p, result]),
    mat2: ({ g, mat1, mat2, p, result }) =>
      aten("_cdist_backward.default", [g.mT, mat2, mat1, p, result.mT]),
  }),
  _euclidean_dist: formula("mat1 mat2", {
    mat1: ({ g, mat1, mat2, result }) => euclidean(g, mat1, mat2, result),
    mat2: ({ g, mat1, mat2, result }) => euclidean(g.mT, mat2, mat1, result.mT),
  }),
};
