/** A value too small for its dtype became 0, and the script divided by it or lost what it stood for. */
import { elementCount } from "../../kernels/layout";
import { roundedText } from "../inspect/number-text";
import type { Op, Trace } from "../trace/trace";
import type { Analysis, Rule, Suspicion } from "./analysis";
import { baseName, valuesReadBy, writtenBy } from "./evidence/dataflow";
import type { Effect } from "./evidence/effect";
import { type Harm, harmOf } from "./evidence/harm";
import { bySteps, repeatsOf } from "./evidence/loops";
import { lineText } from "./evidence/places";
import { blame, chainOf, opText, outcomeText, severityOf } from "./evidence/wording";
import { largestIn } from "./non-finite/contents";
import { type Fault, faultsIn } from "./non-finite/faults";
import {
  decays,
  type Flush,
  type FlushedOperand,
  flushIn,
  leastOf,
  lostEpsilonOf,
  mayFlush,
} from "./non-finite/flushes";
import { chainTo, consequenceText, elementOf, inLanguageOf, whereText } from "./non-finite/phrases";

/** Where no NaN or infinity follows, an op must lose this share of its elements to be examined. */
const LEAST_SHARE = 0.1;
const MOST_SHARE = 0.5;
/** A result matters when it is off by this much of its largest element. */
const LEAST_GAP = 0.25;
/** Of the largest gradient that the same op kept. */
const LEAST_GRADIENT = 0.01;
const MOST_QUESTIONS = 6;
/** A partial loss is followed only so far, or every step of a float16 training run would be run again. */
const NEARBY_OPS = 300;
const FINDS_ZEROS = /^(eq|ne|gt|le|count_nonzero|nonzero)$/;
/**
 * A softmax always keeps its largest element. An optimiser's squared gradients are backed by its
 * epsilon, and where that fails too an infinity follows.
 */
const MEANT_TO_VANISH = /softmax$|^(sigmoid|softplus|addcmul)$/;

function causeText(trace: Trace, flush: Flush): string {
  const { op, dtype, exact } = flush;
  const least = `${dtype}'s least value, ${roundedText(leastOf(dtype))}`;
  const epsilon = lostEpsilonOf(op, dtype);
  const name = opText(trace, op);
  if (epsilon !== undefined) {
    return `The ${roundedText(epsilon)} in ${name} is below ${least}, so the result is 0${whereText(flush)}`;
  }
  if (exact !== null && Math.abs(exact) > leastOf(dtype)) {
    return `${name} gave 0 in place of ${roundedText(exact)}${whereText(flush)}: the squares inside it are below ${least}`;
  }
  if (exact === null) return `${name} fell below ${least}, and made 0${whereText(flush)}`;
  return `${name} made ${roundedText(exact)}${whereText(flush)}, below ${least}, so it became 0`;
}

function fixFor({ op, dtype }: Flush): string {
  const name = baseName(op);
  const isHalf = leastOf(dtype) > 1e-10;
  if (lostEpsilonOf(op, dtype) !== undefined) {
    return isHalf
      ? "Use an epsilon of 1e-4 or more, or keep these tensors in float32. For an optimiser, keep float32 parameters and use autocast."
      : "Use an epsilon that this dtype can hold, such as 1e-12.";
  }
  if (op.backward && isHalf) {
    return "Scale the loss up before `backward` and the gradients down after it, as `GradScaler` does, or use bfloat16.";
  }
  if (/softmax|sigmoid/.test(name)) {
    return "Stay in logarithms: use `log_softmax`, `logsigmoid` or a loss that takes logits.";
  }
  if (decays(op)) return "Subtract the maximum before `exp`, or use `softmax` or `logsumexp`.";
  if (name.endsWith("copy")) return "Scale the values up before the cast, or keep the wider dtype.";
  if (name.endsWith("det")) return "Use `slogdet`, which gives the logarithm.";
  if (name.endsWith("prod") || (name === "mul" && !isHalf)) {
    return "Add logarithms in place of multiplying, or rescale the values as you go.";
  }
  return `Scale the values up first, or do this step in ${isHalf ? "float32" : "float64"}.`;
}

function fieldsOf(trace: Trace, flush: Flush) {
  const fix = inLanguageOf(trace, fixFor(flush));
  return { rule: "underflow", ...blame(flush.op), fix, element: elementOf(flush) };
}

function nonFiniteFinding(trace: Trace, fault: Fault, flushed: FlushedOperand): Suspicion {
  const { birth, spoils, turns } = fault;
  const { flush, path, before } = flushed;
  const arrival = { ...fault.arrival, path: [...path, ...fault.arrival.path] };
  const cause = causeText(trace, flush);
  const earlier = before
    ? ` Before that, ${opText(trace, before.op)} on ${lineText(before.op.site, flush.op.site)} had underflowed to 0 too.`
    : "";
  const failure = `${opText(trace, birth.op)} on ${lineText(birth.op.site, flush.op.site)} made ${roundedText(birth.recorded)} of that 0.`;
  const consequence = consequenceText(trace, arrival, birth.op);
  return {
    ...fieldsOf(trace, flush),
    severity: severityOf(arrival),
    message: `${flush.dtype} underflow. ${cause}.${earlier} ${failure} ${consequence}`,
    chain: chainTo(trace, arrival, cause),
    repeats: repeatsOf(
      trace,
      turns.length > 1 && flush.op.repeat === birth.op.repeat ? turns : [flush.op],
    ),
    spoils: [...path, ...spoils],
  };
}

/** By statistics alone: the share of its inputs' other elements that are 0 in the op's result. */
function newZeroShare(op: Op): number {
  const [result] = writtenBy(op);
  const figures = result?.version?.statistics;
  if (!figures?.zeroCount || !mayFlush(op, result)) return 0;
  // The far tail of an exponential is meant to vanish. Only the loss of a whole tensor is not.
  const hasTail = decays(op) || baseName(op) === "cumprod" || op.name === "aten.pow.Scalar";
  if (hasTail && (figures.count === 1 || figures.zeroCount < figures.count)) return 0;
  const inputs = valuesReadBy(op).map(({ shape, version }) => {
    const given = version?.statistics;
    if (given && given.zeroCount === given.count) return figures.count;
    return elementCount(shape) === figures.count ? (given?.zeroCount ?? 0) : 0;
  });
  const inherited = inputs.reduce((a, b) => Math.max(a, b), 0);
  return inherited < figures.count
    ? (figures.zeroCount - inherited) / (figures.count - inherited)
    : 0;
}

async function harmOfFlush(analysis: Analysis, flush: Flush): Promise<Harm | null> {
  const { op: origin, result, exact, share } = flush;
  // Gradients are summed and never blown up again, so small ones beside large ones are no loss.
  if (origin.backward && Math.abs(exact ?? 0) < LEAST_GRADIENT * largestIn(result)) return null;
  const matters = ({ gap, nonFinite }: Effect) => nonFinite === 0 && gap > LEAST_GAP;
  // Counting the zeros of a tensor that keeps most of its elements shows no harm.
  const isMostlyKept = share < MOST_SHARE;
  const stopsAt = (op: Op) =>
    isMostlyKept && (FINDS_ZEROS.test(baseName(op)) || op.index > origin.index + NEARBY_OPS);
  const harm = await harmOf(analysis, [origin], { matters, stopsAt });
  return harm && (harm.isSeen || !isMostlyKept) ? harm : null;
}

async function silentFindings(analysis: Analysis, explained: Set<Op>): Promise<Suspicion[]> {
  const { trace } = analysis;
  const suspects = analysis.ops.filter(
    (op) => newZeroShare(op) >= LEAST_SHARE && !MEANT_TO_VANISH.test(baseName(op)),
  );
  const findings: Suspicion[] = [];
  const worstOf = (step: Op[]) =>
    step.reduce((a, b) => (newZeroShare(b) > newZeroShare(a) ? b : a));
  // Tensors that lost everything are asked about whatever was spent on the others.
  let questions = 0;
  for (const step of bySteps(suspects)) {
    if (step.some((op) => explained.has(op))) continue;
    for (const op of new Set([step[0], worstOf(step)])) {
      if (questions >= MOST_QUESTIONS * (newZeroShare(op) === 1 ? 2 : 1)) continue;
      const flush = await flushIn(analysis, op, writtenBy(op)[0]);
      if (!flush || flush.share < LEAST_SHARE) continue;
      questions++;
      const harm = await harmOfFlush(analysis, flush);
      if (!harm) continue;
      const cause = causeText(trace, flush);
      findings.push({
        ...fieldsOf(trace, flush),
        severity: severityOf(harm),
        message: `${flush.dtype} underflow. ${cause}. ${outcomeText(trace, harm)}`,
        chain: chainOf(trace, harm, cause),
        repeats: repeatsOf(trace, step.slice(step.indexOf(op))),
        spoils: harm.spoilt,
      });
      for (const spoilt of harm.spoilt) explained.add(spoilt);
      break;
    }
  }
  return findings;
}

export const underflow: Rule = async (analysis) => {
  const faults = await faultsIn(analysis);
  const loud = faults.flatMap((fault) =>
    fault.flushed ? nonFiniteFinding(analysis.trace, fault, fault.flushed) : [],
  );
  const explained = new Set(
    faults.flatMap(({ spoils, flushed }) => [...spoils, ...(flushed?.path ?? [])]),
  );
  return [...loud, ...(await silentFindings(analysis, explained))];
};
