/** The same op on the same inputs can give another result. */
import { isFloat } from "../../kernels/dtype";
import { elementCount } from "../../kernels/layout";
import { elementText, roundedText } from "../inspect/number-text";
import { homeOf } from "../lanes/torch-ops";
import type { Severity } from "../protocol";
import type { Op } from "../trace/trace";
import type { Analysis, Rule, Suspicion } from "./analysis";
import { type Mismatch, mismatchesIn, mismatchLink } from "./evidence/comparisons";
import { shortName, writersOf } from "./evidence/dataflow";
import { bySteps, repeatsOf } from "./evidence/loops";
import { blame, chainOf, linkAt, opText, outcomeText, severityOf } from "./evidence/wording";
import { type Collisions, collisionsIn, combiningOf } from "./repeatability/collisions";
import { disagreementIn, likeCalls } from "./repeatability/reruns";
import { unseededDraws } from "./repeatability/unseeded";

const rule = "nondeterminism";
const TRIES_PER_STEP = 3;
/** PyTorch's `GRAIN_SIZE`: below it, the CPU's `index_put` runs on one thread. */
const PARALLEL_FROM = 32_768;
/** Kernels that PyTorch documents as using atomic adds on a GPU, or as picking such an algorithm. */
const MAY_RACE_ON_GPU =
  /^aten\.\w*(convolution|attention\w*backward|(pool|upsample|grid_sampler|_pad|ctc_loss|embedding)\w*backward|cumsum|histc|nll_loss2d|rnn|sparse\w*mm)/;
const FIX =
  "Call `torch.use_deterministic_algorithms(True)` before it, or compare the results with a tolerance.";

interface Cause {
  readonly title: string;
  readonly text: string;
  readonly fix: string;
}

/** On CUDA an accumulating `index_put` sorts its indices, and on the CPU it is the one that races. */
function addsAtomically(op: Op): boolean {
  const { dtype } = op.results[0];
  if (op.lane || !isFloat(dtype) || op.settings.deterministic_algorithms === "true") return false;
  const name = shortName(op);
  if (homeOf(op) !== "cpu") return !name.includes("index_put");
  const isLarge = op.inputs.slice(1).some(({ shape }) => elementCount(shape) >= PARALLEL_FROM);
  return /put/.test(name) && dtype === "float32" && isLarge && Number(op.settings.num_threads) > 1;
}

function crowdText({ writes, places, most }: Collisions): string {
  const where = places === 1 ? "one place" : `${roundedText(places)} places`;
  return `${roundedText(writes)} indices name ${where}, up to ${roundedText(most)} times each`;
}

/** `x[i] += v` reads, adds and writes back, so a repeated index keeps only one of its updates. */
function isReadAndWrittenBack(op: Op): boolean {
  const [target, ...rest] = op.inputs;
  const update = rest.at(-1)?.version?.op;
  const read = update?.inputs.at(0)?.version?.op;
  if (!update || !read || !/^(add|sub)_$/.test(shortName(update))) return false;
  return shortName(read) === "index" && read.site === op.site && read.inputs[0] === target;
}

function indexCause(analysis: Analysis, op: Op): Cause | null {
  const name = opText(analysis.trace, op);
  const combining = combiningOf(op);
  const isCandidate = combining === "adds" ? addsAtomically(op) : combining && !op.backward;
  const collisions = isCandidate ? collisionsIn(analysis, op) : null;
  if (!collisions) return null;
  const crowd = crowdText(collisions);
  if (combining === "adds") {
    // Two terms give the same sum in either order.
    if (collisions.isWhole || collisions.most < 3) return null;
    const isCpu = homeOf(op) === "cpu";
    const where = isCpu ? `from ${op.settings.num_threads} threads` : `on ${homeOf(op)}`;
    return {
      title: "The order of a sum varies",
      text: `${name} adds atomically ${where}, and its ${crowd}. Rounding depends on the order in which the terms arrive`,
      fix: isCpu ? `${FIX} On the CPU, \`index_select\` and \`index_add\` are repeatable.` : FIX,
    };
  }
  if (!collisions.conflict || op.settings.deterministic_algorithms === "true") return null;
  const [one, other] = collisions.conflict.map((each) => elementText(each, collisions.dtype));
  return {
    title: "Several values are written to one place",
    text: `In ${name}, ${crowd}. One place gets both ${one} and ${other}, and PyTorch does not define which stays`,
    fix: "Make the indices unique, or say how to combine the values: `index_add_`, or `scatter_reduce_` with `amax`.",
  };
}

function lostUpdates(analysis: Analysis, step: readonly Op[]): Suspicion | null {
  const { trace } = analysis;
  for (const op of step.slice(0, TRIES_PER_STEP)) {
    const isUpdate = combiningOf(op) === "overwrites" && !op.backward && isReadAndWrittenBack(op);
    const collisions = isUpdate ? collisionsIn(analysis, op) : null;
    const arrival = collisions && analysis.outcomes.reachedFrom([op]);
    if (!collisions || !arrival) continue;
    const lost = roundedText(collisions.writes - collisions.places);
    const origin = `${crowdText(collisions)}, and only one update of each place is kept`;
    return {
      rule,
      severity: severityOf(arrival),
      ...blame(op),
      message: `Updates through repeated indices are lost. ${origin}, which drops ${lost}. ${outcomeText(trace, arrival)}`,
      fix: "Accumulate with `index_add_`, or with `index_put_` and `accumulate=True`.",
      chain: chainOf(trace, arrival, origin),
      spoils: [...analysis.flow.downstream([op]).keys()],
    };
  }
  return null;
}

/** A repeat check is the engine's own second run, on the lane that ran the script. */
function differedOnRepeat({ checks }: Op): boolean {
  const others = [...checks].filter(([lane]) => lane !== "reference");
  return others.some(([, { check }]) => check.repeat && /rounding|diverged/.test(check.verdict));
}

function judge(
  analysis: Analysis,
  step: readonly Op[],
  reruns: readonly Op[][],
  mismatches: () => Mismatch[],
): Suspicion | null {
  const { trace, flow } = analysis;
  const disagreement = reruns
    .slice(0, TRIES_PER_STEP)
    .map((calls) => disagreementIn(analysis, calls))
    .find(Boolean);
  let op = disagreement?.calls[0] ?? step[0];
  let cause: Cause | null = null;
  for (const tried of disagreement ? [op] : step.slice(0, TRIES_PER_STEP)) {
    cause = indexCause(analysis, (op = tried));
    if (cause) break;
  }
  if (!cause && !disagreement) return null;
  const reach = flow.downstream([...step, ...(disagreement?.calls ?? [])]);
  const isReached = (side: Op["inputs"][number]) => writersOf(side).some((each) => reach.has(each));
  // Rounding noise is no reason for a failed comparison unless the results were seen to differ.
  const canExplain = disagreement || combiningOf(op) === "overwrites";
  const failed = canExplain ? mismatches().find(({ sides }) => sides.some(isReached)) : undefined;
  // A custom op may keep a state, or draw, on purpose.
  if (!op.name.startsWith("aten.") && !failed) return null;
  const arrival = analysis.outcomes.reachedFrom([op]);
  if (!arrival && !failed && !disagreement) return null;

  const isTolerated =
    [...reach.keys()].some(({ name, scalar }) => name.includes("allclose") && scalar === true) ||
    trace.comparisons.some(({ passed, actual }) => passed && isReached(actual));
  let severity: Severity = failed || (disagreement && !isTolerated) ? "warning" : "note";
  if (failed?.fatal) severity = "error";
  const { title, text, fix } = cause ?? {
    title: "The result is not repeatable",
    text: `${opText(trace, op)} depends on more than its arguments`,
    fix: op.name.startsWith("aten.")
      ? FIX
      : "Look in its kernel for a race, a hidden state or unwritten memory.",
  };
  const unseen = step.some(differedOnRepeat)
    ? "Running it again gave other bits."
    : "This run shows no difference, but another may.";
  const chain = arrival ? chainOf(trace, arrival, text) : [linkAt(op.site, text, op)];
  return {
    rule,
    severity,
    ...blame(op),
    message: `${title}. ${text}. ${disagreement?.text ?? (failed ? "A comparison of the result fails." : unseen)}`,
    fix,
    chain: failed ? [chain[0], mismatchLink(failed)] : chain,
    element: disagreement?.element,
    repeats: repeatsOf(trace, step),
    spoils: severity === "note" ? step : [...reach.keys()],
  };
}

function isSuspect(op: Op): boolean {
  if (op.draw || op.twin || op.results.length === 0) return false;
  if (!op.name.startsWith("aten.")) return op.inputs.length > 0;
  return combiningOf(op) !== null || (MAY_RACE_ON_GPU.test(op.name) && homeOf(op) !== "cpu");
}

export const nondeterminism: Rule = async (analysis) => {
  const suspects = analysis.ops.filter(isSuspect);
  const reruns = new Map(likeCalls(suspects).map((calls) => [calls[0], calls]));
  let known: Mismatch[] | undefined;
  const mismatches = () => (known ??= mismatchesIn(analysis.lineage));
  const found = bySteps(suspects).flatMap((step) => {
    const own = step.map((op) => reruns.get(op)).filter((calls) => calls !== undefined);
    return lostUpdates(analysis, step) ?? judge(analysis, step, own, mismatches) ?? [];
  });
  return [...found, ...unseededDraws(analysis)];
};
