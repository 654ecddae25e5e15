import { elementCount, reshapedLayout, sameShape } from "../../../../kernels/layout";
import { autocastAs } from "../../autograd/precision";
import { aten, type Keywords } from "../../runtime/dispatch";
import { handleOf } from "../../runtime/handles";
import { bind } from "../../runtime/options";
import { refuse, requireAlike } from "../../runtime/refusal";
import { atenOut, withOut } from "../../runtime/signatures";
import type { Tensor } from "../tensor";
import type { AddmmOptions, OutOptions, Shape } from "../types";

/** The product of two matrices: [n, k] by [k, m] gives [n, m]. */
export const mm = (input: Tensor, mat2: Tensor, options?: OutOptions): Tensor =>
  withOut("mm.default", [input, mat2], options);

/** The products of two batches of matrices: [b, n, k] by [b, k, m] gives [b, n, m]. */
export const bmm = (input: Tensor, mat2: Tensor, options?: OutOptions): Tensor =>
  withOut("bmm.default", [input, mat2], options);

/** The product of a matrix and a vector: [n, k] by [k] gives [n]. */
export const mv = (input: Tensor, vec: Tensor, options?: OutOptions): Tensor =>
  withOut("mv.default", [input, vec], options);

/** The sum of the products of two vectors' elements. */
export const dot = (input: Tensor, other: Tensor, options?: OutOptions): Tensor =>
  withOut("dot.default", [input, other], options);

/** `dot`, which it equals for real numbers. */
export const vdot = (input: Tensor, other: Tensor, options?: OutOptions): Tensor =>
  withOut("vdot.default", [input, other], options);

function scaledSum(op: string, operands: Tensor[], options: unknown): Tensor {
  const keywords = op.endsWith("_") ? ["beta", "alpha"] : ["beta", "alpha", "out"];
  return atenOut(`${op}.default`, operands, bind<Keywords>(op, [options], [], keywords));
}

/** `beta * input + alpha * mat1.mm(mat2)` as one op, which rounds once. */
export const addmm = (
  input: Tensor,
  mat1: Tensor,
  mat2: Tensor,
  options?: AddmmOptions & OutOptions,
): Tensor => scaledSum("addmm", [input, mat1, mat2], options);

/** `addmm` in place. */
export const addmm_ = (input: Tensor, mat1: Tensor, mat2: Tensor, options?: AddmmOptions): Tensor =>
  scaledSum("addmm_", [input, mat1, mat2], options);

/** `beta * input + alpha * batch1.bmm(batch2)` as one op. */
export const baddbmm = (
  input: Tensor,
  batch1: Tensor,
  batch2: Tensor,
  options?: AddmmOptions & OutOptions,
): Tensor => scaledSum("baddbmm", [input, batch1, batch2], options);

/** `baddbmm` in place. */
export const baddbmm_ = (
  input: Tensor,
  batch1: Tensor,
  batch2: Tensor,
  options?: AddmmOptions,
): Tensor => scaledSum("baddbmm_", [input, batch1, batch2], options);

/** `beta * input + alpha * mat.mv(vec)` as one op. */
export const addmv = (
  input: Tensor,
  mat: Tensor,
  vec: Tensor,
  options?: AddmmOptions & OutOptions,
): Tensor => scaledSum("addmv", [input, mat, vec], options);

/** `addmv` in place. */
export const addmv_ = (input: Tensor, mat: Tensor, vec: Tensor, options?: AddmmOptions): Tensor =>
  scaledSum("addmv_", [input, mat, vec], options);

/** Every product of an element of one vector with one of another: [n] and [m] give [n, m]. */
export function outer(input: Tensor, vec2: Tensor, options?: OutOptions): Tensor {
  if ([input, vec2].some((side) => handleOf(side).shape.length !== 1)) {
    refuse("outer.default", "it takes two vectors: flatten them first", { input, vec2 });
  }
  return input.reshape([input.shape[0], 1]).mul(vec2, options);
}

/** The dimensions before the last two, broadcast. */
function batchShape(op: string, tensors: Record<string, Tensor>): Shape {
  const [a, b] = Object.values(tensors).map(({ shape }) => shape.slice(0, -2).toReversed());
  const sizes = Array.from({ length: Math.max(a.length, b.length) }, (_, i) => {
    const [first, second] = [a[i] ?? 1, b[i] ?? 1];
    if (first === second || first === 1 || second === 1) return first === 1 ? second : first;
    return refuse(op, `the batch sizes ${first} and ${second} do not broadcast`, tensors);
  });
  return sizes.toReversed();
}

function asBatch(matrices: Tensor, batch: Shape): Tensor {
  const matrix = matrices.shape.slice(-2);
  return matrices.expand([...batch, ...matrix]).reshape([elementCount(batch), ...matrix]);
}

/** Python's `input @ other`, for any ranks. The dimensions before the last two broadcast. */
export function matmul(input: Tensor, other: Tensor): Tensor {
  return autocastAs("matmul", [input, other], (operands) => productOfAnyRanks(...operands));
}

function productOfAnyRanks(input: Tensor, other: Tensor): Tensor {
  const [left, right] = [input, other].map((side) => handleOf(side).shape);
  const tensors = { input, other };
  if (left.length === 0 || right.length === 0) {
    refuse("matmul.default", "both tensors need at least one dimension: use mul", tensors);
  }
  if (left.length <= 2 && right.length === 1) return (left.length === 1 ? dot : mv)(input, other);
  if (left.length === 2 && right.length === 2) return mm(input, other);
  requireAlike("matmul.default", tensors);
  const [inner] = left.slice(-1);
  const [rows] = right.slice(-2);
  if (inner !== rows) {
    const problem = `input has ${inner} columns, but other has ${rows} rows`;
    refuse("matmul.default", `${problem}: transpose or reshape one of them`, tensors);
  }
  // As in PyTorch, a batch becomes one tall matrix only where that takes no copy.
  const tall = [elementCount(left.slice(0, -1)), inner];
  if (right.length <= 2 && reshapedLayout({ ...handleOf(input), offset: 0 }, tall)) {
    const product = (right.length === 1 ? mv : mm)(input.view(tall), other);
    return aten("_unsafe_view.default", [product, [...left.slice(0, -1), ...right.slice(1)]]);
  }
  const batch = batchShape("matmul.default", tensors);
  const matrices = left.length === 1 ? input.unsqueeze(0) : input;
  const columns = right.length === 1 ? other.unsqueeze(1) : other;
  const product = bmm(asBatch(matrices, batch), asBatch(columns, batch));
  return aten("_unsafe_view.default", [
    product,
    [...batch, ...left.slice(-2, -1), ...right.slice(1).slice(-1)],
  ]);
}

const COMPUTE_MODES = [
  "use_mm_for_euclid_dist_if_necessary",
  "use_mm_for_euclid_dist",
  "donot_use_mm_for_euclid_dist",
] as const;
/** With more rows than this, PyTorch takes Euclidean distances through a matrix product. */
const MOST_DIRECT_ROWS = 25;

type CdistOptions = { p?: number; computeMode?: (typeof COMPUTE_MODES)[number] };

/** The p-norm distance from each row of `x1` to each row of `x2`. `p` is 2 by default. */
export function cdist(
  x1: Tensor,
  x2: Tensor,
  ...rest: [p?: number | CdistOptions, options?: CdistOptions]
): Tensor {
  const { p = 2, computeMode = COMPUTE_MODES[0] } = bind<CdistOptions>(
    "cdist",
    rest,
    ["p"],
    ["computeMode"],
  );
  const mode = COMPUTE_MODES.indexOf(computeMode);
  if (mode < 0) throw new TypeError(`cdist: computeMode is one of ${COMPUTE_MODES.join(", ")}.`);
  return autocastAs("cdist", [x1, x2], (points) => distances(...points, p, mode));
}

function distances(x1: Tensor, x2: Tensor, p: number, mode: number): Tensor {
  requireAlike("cdist.default", { x1, x2 });
  if (x1.dim() < 2 || x2.dim() < 2 || !sameShape(x1.shape.slice(-1), x2.shape.slice(-1))) {
    refuse("cdist.default", "it takes matrices whose rows are equally long", { x1, x2 });
  }
  const rows = [x1, x2].map(({ shape }) => shape[shape.length - 2]);
  const usesProduct = mode === 1 || (mode === 0 && Math.max(...rows) > MOST_DIRECT_ROWS);
  if (p !== 2 || !usesProduct || x1.numel() === 0 || x2.numel() === 0) {
    return aten("_cdist_forward.default", [x1, x2, p, mode || null]);
  }
  const batch = batchShape("cdist.default", { x1, x2 });
  const points = [x1, x2].map((side) => asBatch(side, batch).contiguous());
  return aten("_euclidean_dist.default", points).view([...batch, ...rows]);
}

/** `beta * input + alpha * batch1.bmm(batch2).sum(0)` as one op. */
export const addbmm = (
  input: Tensor,
  batch1: Tensor,
  batch2: Tensor,
  options?: AddmmOptions & OutOptions,
): Tensor => scaledSum("addbmm", [input, batch1, batch2], options);

/** `beta * input + alpha * vec1.outer(vec2)` as one op. */
export const addr = (
  input: Tensor,
  vec1: Tensor,
  vec2: Tensor,
  options?: AddmmOptions & OutOptions,
): Tensor => scaledSum("addr", [input, vec1, vec2], options);
