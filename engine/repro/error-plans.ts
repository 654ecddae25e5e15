/** Faults that show as an error, or as a loss that mixes dtypes. */
import { type Failure, failureIn, type FailureKind } from "../rules/errors/failure";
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

/** The error for a kernel that this machine lacks lists so many words that it would match any. */
function patternFor(kind: FailureKind): string {
  return `^(?!Could not run)[\\s\\S]*(${PATTERNS[kind]})`;
}

const LAYERS = new Map([
  ["Linear", "linear"],
  ["Embedding", "embedding"],
  ["Conv1d", "conv1d"],
  ["Conv2d", "conv2d"],
  ["Conv3d", "conv3d"],
  ["LayerNorm", "layer_norm"],
  ["CrossEntropyLoss", "cross_entropy"],
  ["NLLLoss", "nll_loss"],
  ["MSELoss", "mse_loss"],
  ["L1Loss", "l1_loss"],
  ["BCELoss", "binary_cross_entropy"],
  ["BCEWithLogitsLoss", "binary_cross_entropy_with_logits"],
]);
const OF_TWO_TENSORS =
  /^(embedding|cross_entropy|nll_loss|(mse|l1|smooth_l1|huber)_loss|binary_cross_entropy(_with_logits)?|cosine_similarity)$/;

/** The trace has only the tensors of such a call, so its other arguments keep their defaults. */
function callFrom({ callee, operands, kind }: Failure): Pick<Op, "name" | "args"> | null {
  const tensors = operands.map(({ value }) => ({ tensor: value.id }));
  const name = LAYERS.get(callee) ?? callee;
  const functional = (args: Op["args"]) => ({ name: `functional.${name}`, args });
  if (tensors.length < 2) return null;
  if (name === "matmul") return { name: "aten.matmul.default", args: tensors.slice(0, 2) };
  if (OF_TWO_TENSORS.test(name)) return functional(tensors.slice(0, 2));
  if (name === "linear") return functional(tensors.slice(0, 3));
  if (name === "layer_norm")
    return functional([tensors[0], [...operands[1].value.shape], tensors[1]]);
  if (name === "scaled_dot_product_attention" && tensors.length >= 3) {
    return functional(tensors.slice(0, 4));
  }
  // Which shapes these take depends on arguments that are no tensors.
  if (kind === "shape") return null;
  if (/^conv[123]d$/.test(name)) return functional(tensors.slice(0, 3));
  return /^(cat|stack)$/.test(name) ? { name: `aten.${name}.default`, args: [tensors] } : null;
}

/** A call that raised before any op, as if it were one. */
function callAsOp(failure: Failure, after: number): Op {
  const { site, callee, operands } = failure;
  const call = callFrom(failure);
  if (!call)
    throw new CannotShow(`${callee} raised before any op, so the trace lacks its arguments`);
  return {
    ...call,
    index: after + 1,
    site,
    settings: {},
    kwargs: {},
    inputs: operands.map(({ value }) => value),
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
    ...raisingPlan(subject, [...new Set([...leadUp, op])], patternFor(failure.kind)),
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

/** Null unless the finding's own op raised. */
export function ownErrorPlan(subject: Subject, pattern: string): Plan | null {
  const op = blamedOp(subject);
  if (!op.raised) return null;
  return { ...raisingPlan(subject, [requireRunnable(op)], pattern), needsNoValues: true };
}
