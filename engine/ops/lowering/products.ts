import { elementCount } from "../../../kernels/layout";
import { type Node, schedule, type View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import type { Primitives } from "./builder";
import { expand, squeeze, transpose, unsqueeze } from "./views";

/** `torch.matmul`: a vector is a row on the left and a column on the right. */
export function matrixProduct(left: View, right: View, p: Primitives): View {
  if (left.shape.length === 0 || right.shape.length === 0) {
    throw new Misuse("a 0-d tensor has no matrix product: use mul");
  }
  if (right.shape.length === 1) return squeeze(matrixProduct(left, unsqueeze(right, 1), p), [-1]);
  if (left.shape.length === 1) return squeeze(p.matmul(unsqueeze(left, 0), right), [-2]);
  if (right.shape.length > 2) return p.matmul(left, right);
  // One tall product, rather than a batch that repeats the right side.
  const leading = left.shape.slice(0, -1);
  const rows = p.reshape(left, [elementCount(leading), left.shape[leading.length]]);
  return p.reshape(p.matmul(rows, right), [...leading, right.shape[1]]);
}

const summedBiases = new WeakMap<Node, { bias: View; terms: number }>();

/** Some kernels start their running sum from the bias, so that every term rounds at its size. */
export function plusBias(product: View, bias: View, p: Primitives): View {
  const sum = p.add(product, bias);
  const last = schedule([product.node]).findLast((node) => node.kind === "matmul");
  if (last) summedBiases.set(sum.node, { bias: p.toFloat(bias), terms: last.left.shape[2] });
  return sum;
}

/** For the allowance. */
export function summedBiasIn(node: Node): { bias: View; terms: number } | undefined {
  return summedBiases.get(node);
}

export function linearOf(input: View, weight: View, bias: View | null, p: Primitives): View {
  const product = matrixProduct(input, transpose(weight, 0, -1), p);
  return bias ? plusBias(product, expand(bias, product.shape), p) : product;
}
