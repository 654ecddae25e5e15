/** Fused attention over [batch, heads, positions, width]. */
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import type { Primitives } from "./builder";
import { safeSoftmaxOf } from "./softmax";
import { unrounded } from "./unrounded";
import { expand, formatShape, squeeze, transpose, unsqueeze } from "./views";

export interface Attention {
  query: View;
  key: View;
  value: View;
  /** Added to the scores. */
  bias: View | null;
  /** If causal, query i sees the keys up to i + diagonal. */
  diagonal: number | null;
  scale: number | null;
}

/** With grouped queries, each head of keys or values serves several heads of queries. */
function groupedShape(shared: View, query: View): number[] {
  const [batch, heads, ...rest] = shared.shape;
  const repeats = heads === query.shape[1] ? 1 : query.shape[1] / heads;
  if (shared.shape.length === 4 && query.shape.length === 4 && Number.isInteger(repeats)) {
    return [batch, heads, repeats, ...rest];
  }
  throw new Misuse(
    `the query ${formatShape(query.shape)} does not go with ${formatShape(shared.shape)}: pass ` +
      `[batch, heads, positions, width], with the query's heads a multiple of the others'`,
  );
}

function perQueryHead(shared: View, query: View, p: Primitives): View {
  const shape = groupedShape(shared, query);
  return p.reshape(expand(unsqueeze(shared, 2), shape), shared.shape.with(1, query.shape[1]));
}

function scaleOf({ query, scale }: Attention): number {
  return scale ?? 1 / Math.sqrt(query.shape[3]);
}

/**
 * The kernels keep these in float32. From the exponential on, 16-bit ones are no more exact than
 * their dtype: they use a fast approximation, and round the weights for the second product.
 */
function scoresOf(given: Attention, p: Primitives): View {
  const { query, key, bias, diagonal } = given;
  const scaled = p.mul(p.matmulTransposed(query, perQueryHead(key, query, p)), scaleOf(given));
  const biased = bias ? p.add(scaled, expand(bias, scaled.shape)) : scaled;
  const scores = unrounded(biased, [query, key, bias]);
  if (diagonal === null) return scores;
  const lastSeen = p.add(unsqueeze(p.iota(query.shape[2]), 1), diagonal);
  return p.where(p.gt(p.iota(key.shape[2]), lastSeen), -Infinity, scores);
}

/** `logSumExp` and `isMasked`, which marks the queries that see no key, keep a last size of 1. */
export function attend(given: Attention, p: Primitives) {
  const { probabilities, logSumExp, isMasked } = safeSoftmaxOf(scoresOf(given, p), -1, p);
  const output = p.matmul(probabilities, perQueryHead(given.value, given.query, p));
  return { output, logSumExp, isMasked };
}

/** Those of the query, key, value and scores, from what the forward op returned. */
export function attentionGradients(
  given: Attention,
  { grad, output, logSumExp }: Record<"grad" | "output" | "logSumExp", View>,
  p: Primitives,
): View[] {
  const { query, key, value } = given;
  const scores = scoresOf(given, p);
  const probabilities = p.where(p.eq(scores, -Infinity), 0, p.exp(p.sub(scores, logSumExp)));
  const ofProbabilities = p.matmulTransposed(grad, perQueryHead(value, query, p));
  const ofScores = p.mul(probabilities, p.sub(ofProbabilities, p.sum(p.mul(grad, output), -1)));
  const ofProducts = p.mul(ofScores, scaleOf(given));
  const ofShared = (weights: View, rows: View, shared: View) => {
    const perHead = p.matmul(transpose(weights, -1, -2), rows);
    return squeeze(p.sum(p.reshape(perHead, groupedShape(shared, query)), 2), [2]);
  };
  return [
    p.matmul(ofProducts, perQueryHead(key, query, p)),
    ofShared(ofProducts, query, key),
    ofShared(probabilities, grad, value),
    ofScores,
  ];
}
