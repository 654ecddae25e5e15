/** Faults that show as an error, or as a loss that mixes dtypes. */
import { type Failure, failureIn, type FailureKind } from "../rules/errors/failure";
import { fatalOp } from "../rules/evidence/outcomes";
import type { Op } from "../trace/trace";
import { blamedOp, type Plan, requireRunnable, type Subject } from "./plan";
import { CannotShow } from "./program";
import { isStep } from "./runnable";

/** Messages change between releases and devices, and what they are about does not. */
const PATTERNS: Record<FailureKind, string> = {
  allocation: "memory",
  device: "device|cuda|cpu|gpu|xpu|mps",
  dtype: "type|not implemented for|cast|float|long|bool|integer",
  index: "out of|index|indices|class values",
  shape: "shape|size|dim|[0-9]-?D|elements|channel|features|matri|indices|broadcast",
};

/** Functions that check their tensors before any op, and whose other arguments have defaults. */
const CHECKING_FUNCTIONS =
  /^(linear|cross_entropy|nll_loss|(mse|l1|smooth_l1|huber)_loss|binary_cross_entropy(_with_logits)?|cosine_similarity|scaled_dot_product_attention)$/;

/** A call that raised before any op, as if it were one. */
function callAsOp({ site, callee, operands }: Failure, after: number): Op {
  const isProduct = /^(matmul|@)$/.test(callee);
  const name = callee.replace(/^Linear$/, "linear");
  if ((!isProduct && !CHECKING_FUNCTIONS.test(name)) || operands.length < 2) {
    throw new CannotShow(`${callee} raised before any op, so the trace lacks its arguments`);
  }
  const inputs = operands
    .slice(0, /^(linear|scaled_dot)/.test(name) ? 3 : 2)
    .map(({ value }) => value);
  return {
    index: after + 1,
    name: isProduct ? "aten.matmul.default" : `functional.${name}`,
    site,
    settings: {},
    args: inputs.map(({ id }) => ({ tensor: id })),
    kwargs: {},
    inputs,
    repeat: 0,
    finished: false,
    outputs: [],
    writes: [],
    results: [],
    checks: new Map(),
  };
}

function raisingPlan({ slicer }: Subject, ops: Op[], pattern: string): Plan {
  return { actual: { program: slicer.program(ops, []) }, test: { kind: "raises", pattern } };
}

/** `leadUp` are the ops that made the tensor that the call refuses. */
export function failurePlan(subject: Subject, leadUp: Op[] = []): Plan {
  const { trace } = subject.analysis;
  const failure = failureIn(trace, "dtype", "device", "shape", "index");
  if (!failure) throw new CannotShow("the trace does not hold the call that failed");
  const op = failure.op
    ? requireRunnable(failure.op)
    : callAsOp(failure, trace.ops.at(-1)?.index ?? 0);
  return {
    ...raisingPlan(subject, [...new Set([...leadUp, op])], PATTERNS[failure.kind]),
    needsDevice: failure.kind === "device",
    needsNoValues: failure.kind !== "index",
  };
}

export function promotedFailurePlan(subject: Subject): Plan {
  const { finding, analysis } = subject;
  const chain = finding.chain.flatMap(({ op }) => (op === null ? [] : [analysis.trace.op(op)]));
  const promotion = blamedOp(subject);
  const leadUp = chain.filter((op) => op.index >= promotion.index && op.finished && isStep(op));
  return failurePlan(subject, leadUp);
}

export function dtypeMismatchPlan(subject: Subject): Plan {
  if (subject.finding.severity === "error") return failurePlan(subject);
  const loss = requireRunnable(blamedOp(subject));
  const program = subject.slicer.program([loss], [...loss.inputs.slice(0, 2), ...loss.results]);
  return { actual: { program }, test: { kind: "mixedDtypes" }, needsNoValues: true };
}

/** Null unless the finding's own op ended the script. */
export function ownErrorPlan(subject: Subject, pattern: string): Plan | null {
  const op = fatalOp(subject.analysis.trace);
  if (!op || op.index !== subject.finding.op) return null;
  return { ...raisingPlan(subject, [requireRunnable(op)], pattern), needsNoValues: true };
}
