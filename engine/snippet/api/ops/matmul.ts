import { aten, type Keywords } from "../../runtime/dispatch";
import { bind } from "../../runtime/options";
import type { Tensor } from "../tensor";
import type { AddmmOptions } from "../types";

/** The product of two matrices: [n, k] by [k, m] gives [n, m]. */
export const mm = (input: Tensor, mat2: Tensor): Tensor => aten("mm.default", [input, mat2]);

/** The products of two batches of matrices: [b, n, k] by [b, k, m] gives [b, n, m]. */
export const bmm = (input: Tensor, mat2: Tensor): Tensor => aten("bmm.default", [input, mat2]);

/** `beta * input + alpha * mat1.mm(mat2)` as one op, which rounds once. */
export function addmm(input: Tensor, mat1: Tensor, mat2: Tensor, options?: AddmmOptions): Tensor {
  const scales = bind<Keywords>("addmm", [options], [], ["beta", "alpha"]);
  return aten("addmm.default", [input, mat1, mat2], scales);
}
