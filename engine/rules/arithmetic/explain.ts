/** Says which arithmetic reproduces a result, by computing its elements under many models. */
import { isFloat } from "../../../kernels/dtype";
import { type HostTensor, valuesOf } from "../../../kernels/elements";
import { coordinatesOf, elementCount, sameShape } from "../../../kernels/layout";
import { roundedText } from "../../inspect/number-text";
import { REFERENCE } from "../../lanes/engine-lane";
import { distance } from "../../replay/compare";
import type { Op, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { type Fit, fitOf } from "./fit";
import { catalogueFor, isSubnormal, type Model, type Problem, resultsOf } from "./models";
import { sumsOf } from "./op-sums";

// Work is counted in terms times models. One costs 10 to 30 ns.
const USUAL_WORK = 6e6;
const MOST_WORK = 400e6;
const MOST_ELEMENTS = 256;
/** Steps of this part of a tensor never fall in with its rows or channels. */
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

export interface Explanation {
  readonly fit: "bit for bit" | "error size" | "none";
  /** The models that fit, by name. */
  readonly models: string[];
  /** Whole sentences that call the observed tensor "it". */
  readonly sentence: string;
}

/** Where it is furthest from what else is known of the result, which a sample could miss. */
function oddPositions(analysis: Analysis, op: Op, result: Value, observed: ArrayLike<number>) {
  const known = [analysis.laneResult(op, REFERENCE, result), analysis.read(result)];
  return known.flatMap((tensor) => {
    const values = tensor ? valuesOf(tensor) : [];
    let [largest, worst] = [0, -1];
    for (let i = 0; i < values.length; i++) {
      const gap = distance(observed[i], values[i]);
      if (gap > largest) [largest, worst] = [gap, i];
    }
    return worst < 0 ? [] : [worst];
  });
}

function positionsAmong(total: number, count: number, odd: readonly number[]): number[] {
  if (total <= count) return Array.from({ length: total }, (_, i) => i);
  const spread = Array.from({ length: count }, (_, i) =>
    Math.floor((((i + 1) * GOLDEN_RATIO) % 1) * total),
  );
  return [...new Set([...odd, ...spread])].slice(0, count);
}

function meetsSubnormals({ termsAt }: Problem["sums"], at: readonly number[]): boolean {
  const { left, right } = termsAt(at);
  const isTiny = (factor: number, i: number) =>
    isSubnormal(factor) || (right && (isSubnormal(right[i]) || isSubnormal(factor * right[i])));
  return left.some(isTiny);
}

function claimOf({ closeness, error, leftOver }: Fit): string {
  if (closeness === "bits") return "reproduces it bit for bit";
  if (closeness === "decimals") return "reproduces it to the 4 decimals that it has";
  if (closeness === "size") return "gives an error of the same size, though not the same values";
  const percent = Math.min(99, Math.floor(100 * (1 - leftOver / error)));
  return `accounts for ${percent}% of its error, element by element, though not for its last bits`;
}

function sentenceOf(fit: Fit, models: readonly Model[], sampled: string): string {
  const fitting = fit.fitting.map((index) => models[index]);
  if (fitting.length === 0) {
    return `None of ${models.length} models of the arithmetic reproduces it, or the size of its error${sampled}.`;
  }
  const shared = fitting[0].features.filter((feature) =>
    fitting.every(({ features }) => features.includes(feature)),
  );
  const claim = claimOf(fit) + sampled;
  if (fitting.length === 1) return `The arithmetic "${shared.join(", ")}" ${claim}.`;
  const tally = `${fitting.length} of ${models.length} models fit`;
  if (fitting.every(({ accumulator }) => accumulator === fitting[0].accumulator)) {
    return `The arithmetic "${shared.join(", ")}" ${claim}. ${tally}, and that is all they share.`;
  }
  const common = shared.length > 0 ? `share only "${shared.join(", ")}"` : "share nothing";
  const example = fitting[0].features.join(", ");
  return `The arithmetic "${example}" ${claim}, but so do others: ${tally}, and they ${common}.`;
}

/**
 * `ops` is one op, or a product and then the op that adds its bias. `observed` is said to be their
 * result, and may have been printed to 4 decimals. Null where they are no sums of floats, their
 * inputs were dropped, or one element alone is too much work.
 */
export async function explainArithmetic(
  analysis: Analysis,
  ops: readonly Op[],
  observed: HostTensor,
): Promise<Explanation | null> {
  const last = ops.at(-1);
  const total = elementCount(observed.shape);
  const result =
    last?.results.find(({ shape }) => sameShape(shape, observed.shape)) ??
    last?.results.find(({ shape }) => elementCount(shape) === total);
  if (!last || !result || !isFloat(result.dtype) || !isFloat(observed.dtype)) return null;
  const sums = total > 0 ? sumsOf(analysis, ops, result) : null;
  if (!sums || sums.length === 0) return null;

  const values = valuesOf(observed) as Float64Array;
  const odd = oddPositions(analysis, last, result, values);
  const probes = [...odd, total - 1].map((position) => coordinatesOf(result.shape, position));
  const problem: Problem = {
    sums,
    result: result.dtype,
    multiplies: sums.termsAt(probes[0]).right !== null,
    meetsSubnormals: result.dtype !== "float64" && probes.some((at) => meetsSubnormals(sums, at)),
  };
  const models = catalogueFor(problem);
  const work = sums.length * models.length;
  if (work > MOST_WORK) return null;
  const count = Math.min(MOST_ELEMENTS, Math.ceil(USUAL_WORK / work));
  const samples = positionsAmong(total, count, odd).map((position) => ({
    observed: values[position],
    ...resultsOf(problem, models, coordinatesOf(result.shape, position)),
  }));

  const fit = fitOf(samples, observed.dtype, result.dtype);
  const share = ` (tried on ${samples.length} of ${roundedText(total)} elements)`;
  const inexact = fit.closeness === "none" ? "none" : "error size";
  return {
    fit: fit.closeness === "bits" ? "bit for bit" : inexact,
    models: fit.fitting.map((index) => models[index].features.join(", ")),
    sentence: sentenceOf(fit, models, samples.length < total ? share : ""),
  };
}
