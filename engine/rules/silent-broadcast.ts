/** Broadcasting paired elements that do not belong together, and nothing raised. */
import { valuesOf } from "../../kernels/elements";
import { denseLayout, positionOf } from "../../kernels/layout";
import { elementText } from "../inspect/number-text";
import type { Finding } from "../protocol";
import type { Op, Value } from "../trace/trace";
import type { Analysis, Rule, Suspicion } from "./analysis";
import { type Crossing, crossingAt } from "./broadcast/crossings";
import { isLossKernel } from "./broadcast/op-kinds";
import { misuseOf, spreadOf } from "./broadcast/uses";
import { crossingWords, misalignmentWords, type Words } from "./broadcast/wording";
import { mayMisalign, misalignmentAt } from "./broadcast/wrong-axis";
import { pathTo, shortName, writersOf } from "./evidence/dataflow";
import { bySteps, repeatsOf } from "./evidence/loops";
import { type Arrival, fatalOp } from "./evidence/outcomes";
import { blame, chainOf, linkAt, outcomeText, severityOf } from "./evidence/wording";

const TRIES_AT_EACH_END = 3;

function triesOf(step: readonly Op[]): Set<Op> {
  return new Set([...step.slice(0, TRIES_AT_EACH_END), ...step.slice(-TRIES_AT_EACH_END)]);
}

function isUniform(analysis: Analysis, value: Value): boolean {
  const tensor = analysis.read(value);
  if (!tensor) return false;
  const elements = valuesOf(tensor);
  return Array.from(elements).every((element) => element === elements[0]);
}

/** The result one step along `axis` from the first: an element made from a wrong pair. */
function elementOf(analysis: Analysis, op: Op, axis: number): Finding["element"] {
  const result = analysis.read(op.results[0]);
  if (!result || !(result.shape[axis] > 1)) return undefined;
  const at = result.shape.map((_, each) => Number(each === axis));
  const element = valuesOf(result)[positionOf(denseLayout(result.shape), at)];
  return { at, dtype: result.dtype, value: elementText(element, result.dtype) };
}

function takesMean(last: Op): boolean {
  const SUM = 2;
  return isLossKernel(last) ? last.args[2] !== SUM : shortName(last) === "mean";
}

function crossingArrival(analysis: Analysis, op: Op, misuse: readonly Op[]): Arrival | null {
  const last = fatalOp(analysis.trace);
  const spread = spreadOf(analysis, [op]);
  if (last && spread.has(last) && /shape|size/.test(last.raised?.message ?? "")) {
    const path = pathTo(last, spread).slice(0, -1);
    const value = last.inputs.find((input) => writersOf(input).includes(path[path.length - 1]));
    return {
      outcome: { kind: "raised", site: last.site, value: value ?? null, fatal: true },
      path,
    };
  }
  const onward = analysis.outcomes.reachedFrom(misuse.slice(-1));
  if (onward) return { ...onward, path: [...misuse.slice(0, -1), ...onward.path] };
  return analysis.outcomes.reachedByGradientOf(op);
}

function suspicionOf(
  analysis: Analysis,
  step: readonly Op[],
  arrival: Arrival,
  { cause, text, fix }: Words,
): Suspicion {
  const { trace, flow } = analysis;
  return {
    rule: "silent-broadcast",
    severity: severityOf(arrival),
    ...blame(arrival.path[0]),
    message: `${text} ${outcomeText(trace, arrival)}`,
    fix,
    chain: chainOf(trace, arrival, cause),
    repeats: repeatsOf(trace, step),
    spoils: [...flow.downstream([...step, ...step.flatMap((op) => flow.backwardOf(op))]).keys()],
  };
}

function crossedSamples(analysis: Analysis): Suspicion[] {
  const crossings = new Map<Op, Crossing>();
  for (const op of analysis.ops) {
    const crossing = crossingAt(analysis, op);
    if (crossing) crossings.set(op, crossing);
  }
  if (crossings.size === 0) return [];
  const unasked = [...crossings.values()].filter(({ origin }) => origin !== "here");
  const context = {
    doubtful: spreadOf(
      analysis,
      unasked.map(({ op }) => op),
    ),
    trained: new Set(analysis.ops.map((op) => op.backward?.forward)),
  };
  return bySteps(crossings.keys()).flatMap((step) => {
    for (const op of triesOf(step)) {
      const crossing = crossings.get(op) as Crossing;
      const misuse = misuseOf(analysis, crossing, context);
      if (!misuse) continue;
      // Against a constant, the mean over all pairs is the mean over the samples.
      const isConstant = [crossing.column, crossing.flat].some((each) => isUniform(analysis, each));
      if (isConstant && takesMean(misuse[misuse.length - 1])) continue;
      const arrival = crossingArrival(analysis, op, misuse);
      if (!arrival) continue;
      const words = crossingWords(analysis, crossing, misuse);
      const axis = crossing.column.shape.findLastIndex((size, at) => size < crossing.shape[at]);
      return {
        ...suspicionOf(analysis, step, arrival, words),
        element: elementOf(analysis, op, axis),
      };
    }
    return [];
  });
}

function misalignedReductions(analysis: Analysis): Suspicion[] {
  return bySteps(analysis.ops.filter(mayMisalign)).flatMap((step) => {
    for (const op of triesOf(step)) {
      const found = misalignmentAt(op);
      if (!found || isUniform(analysis, found.reduced)) continue;
      const arrival =
        analysis.outcomes.reachedFrom([op]) ?? analysis.outcomes.reachedByGradientOf(op);
      if (!arrival) continue;
      const suspicion = suspicionOf(analysis, step, arrival, misalignmentWords(analysis, found));
      const { reduction } = found;
      const dropped = linkAt(
        reduction.site,
        `\`${shortName(reduction)}\` drops an axis`,
        reduction,
      );
      const element = elementOf(analysis, op, found.laidAlong);
      return { ...suspicion, chain: [dropped, ...suspicion.chain], element };
    }
    return [];
  });
}

export const silentBroadcast: Rule = async (analysis) => [
  ...crossedSamples(analysis),
  ...misalignedReductions(analysis),
];
