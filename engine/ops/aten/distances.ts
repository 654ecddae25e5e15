import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Primitives } from "../lowering/builder";
import { expand, formatShape, squeeze, transpose, unsqueeze } from "../lowering/views";
import { float, int, tensor, withDefault } from "../parameters";
import { requireFloat, sharedDtype } from "../promotion";
import type { Tensor } from "../tensor";

/** With more points than this, PyTorch finds Euclidean distances by a matrix product. */
const MOST_DIRECT_POINTS = 25;
const computeModes = { byCount: 0, byProduct: 1 };

function pointsDtype({ x1, x2 }: { x1: Tensor; x2: Tensor }) {
  if (x1.shape.length < 2 || x2.shape.length < 2 || x1.shape.at(-1) !== x2.shape.at(-1)) {
    throw new Misuse(
      `the points are ${formatShape(x1.shape)} and ${formatShape(x2.shape)}: pass both as ` +
        `[…, points, coordinates], with as many coordinates`,
    );
  }
  return requireFloat(sharedDtype({ x1, x2 }));
}

/** |a|² - 2ab + |b|², as PyTorch computes it. It cancels for points that are close together. */
function distancesByProduct(x1: View, x2: View, p: Primitives): View {
  const [first, second] = [x1, x2].map((x) => p.sum(p.mul(x, x), -1));
  const lengths = p.add(first, transpose(second, -1, -2));
  return p.sqrt(p.maximum(p.sub(lengths, p.mul(p.matmulTransposed(x1, x2), 2)), 0));
}

function differences(x1: View, x2: View, p: Primitives): View {
  return p.sub(unsqueeze(x1, -2), unsqueeze(x2, -3));
}

function lengthOf(gaps: View, order: number, p: Primitives): View {
  if (order === 0) return p.sum(p.toFloat(p.ne(gaps, 0)), -1);
  if (order === 1 || gaps.shape.at(-1) === 0) return p.sum(p.abs(gaps), -1);
  if (order === 2) return p.sqrt(p.sum(p.mul(gaps, gaps), -1));
  if (order === Infinity) return p.max(p.abs(gaps), -1);
  return p.pow(p.sum(p.pow(p.abs(gaps), order), -1), 1 / order);
}

export const euclideanDistances = defineOp({
  name: "aten._euclidean_dist.default",
  args: { x1: tensor, x2: tensor },
  dtype: pointsDtype,
  lower: ({ x1, x2 }, p) => distancesByProduct(x1, x2, p),
});

export const cdist = defineOp({
  name: "aten._cdist_forward.default",
  args: { x1: tensor, x2: tensor, p: float, compute_mode: withDefault(int, computeModes.byCount) },
  dtype: pointsDtype,
  lower({ x1, x2, p: order, compute_mode: mode }, p) {
    if (!(order >= 0)) throw new Misuse(`p is ${order}: pass a number of at least 0`);
    const isMany = [x1, x2].some(({ shape }) => shape[shape.length - 2] > MOST_DIRECT_POINTS);
    const byProduct = mode === computeModes.byProduct || (mode === computeModes.byCount && isMany);
    if (order === 2 && byProduct) return distancesByProduct(x1, x2, p);
    return squeeze(lengthOf(differences(x1, x2, p), order, p), [-1]);
  },
});

/** The derivative of a length by each coordinate, taken as 0 where that is 0. */
function slopeOf(gaps: View, length: View, order: number, p: Primitives): View {
  if (order === 0) return expand(p.toFloat(0), gaps.shape);
  const size = p.abs(gaps);
  if (order === 1) return p.where(p.eq(gaps, 0), 0, p.copysign(1, gaps));
  // The recorded length is one of the sizes as rounded, so compare the sizes among themselves.
  const steepness =
    order === Infinity
      ? p.eq(size, lengthOf(gaps, order, p))
      : p.div(p.pow(size, order - 1), p.pow(length, order - 1));
  return p.where(p.or(p.eq(gaps, 0), p.eq(length, 0)), 0, p.copysign(steepness, gaps));
}

export const cdistBackward = defineOp({
  name: "aten._cdist_backward.default",
  args: { grad: tensor, x1: tensor, x2: tensor, p: float, cdist: tensor },
  dtype: pointsDtype,
  lower({ grad, x1, x2, p: order, cdist: lengths }, p) {
    if (lengths.shape.includes(0)) return expand(p.toFloat(0), x1.shape);
    const slopes = slopeOf(differences(x1, x2, p), unsqueeze(lengths, -1), order, p);
    return squeeze(p.sum(p.mul(slopes, unsqueeze(grad, -1)), -2), [-2]);
  },
});
