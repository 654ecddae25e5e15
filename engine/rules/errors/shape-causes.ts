/** The earlier line that is to blame for a clash of sizes, where the trace shows one. */
import { elementCount, sameShape } from "../../../kernels/layout";
import { formatShape } from "../../ops/lowering/views";
import type { Op, Trace, Value } from "../../trace/trace";
import { shortName } from "../evidence/dataflow";
import { type Clash, clashOf, type Shape, type Side } from "./clashes";
import type { Failure } from "./failure";
import { identityOf, isLayerTensor, sizeHistoryOf, type Step, walkBack } from "./origins";

export interface ShapeCause {
  /** Null where the failing call itself has to change. */
  readonly op: Op | null;
  readonly reason: string;
  readonly fix: string;
}

const RESHAPES = /^(view|unsafe_view|reshape)$/;
const REARRANGES = /^(t|transpose|permute|squeeze|unsqueeze|slice|view|unsafe_view|reshape)_?$/;
const REDUCES = /^(sum|mean|a?max|a?min|var|std|prod|logsumexp|linalg_vector_norm|norm|any|all)$/;

function withKeptDims({ op, result }: Step): Shape | null {
  const [{ shape }] = op.inputs;
  const dims = [op.args[1]].flat().filter((dim) => typeof dim === "number");
  const given = /norm/.test(op.name) ? [op.args[2]].flat() : dims;
  const reduced = given.map((dim) => (Number(dim) + shape.length) % shape.length);
  if (result.shape.length + reduced.length !== shape.length) return null;
  return shape.map((size, dim) => (reduced.includes(dim) ? 1 : size));
}

function mendedStep(step: Step, fits: (shape: Shape) => boolean): ShapeCause | null {
  const { op, result } = step;
  const name = shortName(op);
  const before = op.inputs.at(0)?.shape;
  if (!before || sameShape(before, result.shape)) return null;
  const reason = `\`${name}\` turns ${formatShape(before)} into ${formatShape(result.shape)}`;
  const kept = REDUCES.test(name) && withKeptDims(step);
  if (kept && fits(kept)) {
    return {
      op,
      reason,
      fix: `Keep the reduced dimension with \`keepdim\`, to get ${formatShape(kept)}.`,
    };
  }
  if (name === "squeeze") {
    const partly = before.flatMap((size, dim) =>
      size === 1 && fits(before.toSpliced(dim, 1)) ? dim : [],
    );
    const dim = partly.at(-1);
    if (dim !== undefined)
      return { op, reason, fix: `Squeeze only one dimension: \`squeeze(${dim})\`.` };
  }
  if (!REARRANGES.test(name) || !fits(before)) return null;
  return {
    op,
    reason,
    fix: `The call would take ${formatShape(before)}: change or drop the \`${name}\`.`,
  };
}

/** A rearrangement without which the call would have fitted. */
function needlessStep(trace: Trace, failure: Failure, { operand }: Side): ShapeCause | null {
  const { value } = failure.operands[operand];
  if (isLayerTensor(trace, value)) return null;
  const shapes = failure.operands.map((each) => each.value.shape);
  const fits = (shape: Shape) => clashOf(failure, shapes.with(operand, shape)) === null;
  const history = walkBack(trace, value, ({ op, result }) =>
    op.site === failure.site && /view|expand/.test(op.name)
      ? op.inputs[0]
      : op.inputs.find(({ shape }) => sameShape(shape, result.shape)),
  );
  const causes = history.map((step) => (step.op.scope?.library ? null : mendedStep(step, fits)));
  return causes.findLast((cause) => cause !== null) ?? null;
}

/** A reshape that took the other tensor's size for this dimension, and made something else of it. */
function resizingReshape(
  trace: Trace,
  value: Value,
  dim: number,
  wanted: number,
): ShapeCause | null {
  const step = sizeHistoryOf(trace, value, dim).at(0);
  if (dim !== 0 || !step || !RESHAPES.test(shortName(step.op))) return null;
  const [{ shape }] = step.op.inputs;
  if (shape[0] !== wanted) return null;
  const reason = `\`${shortName(step.op)}\` turns ${formatShape(shape)} into ${formatShape(step.result.shape)}, which changes the batch size`;
  const features = elementCount(shape.slice(1));
  const fix = `Keep the batch dimension: each of the ${wanted} samples has ${features} elements.`;
  return { op: step.op, reason, fix };
}

function layerCause(trace: Trace, input: Value, dim: number, weight: Value, wanted: number) {
  const { shape } = input;
  const elsewhere = shape.findLastIndex((size, i) => size === wanted && i > 0);
  if (elsewhere > 0 && wanted > 1) {
    const reason = `the layer's ${wanted} is the input's dimension ${elsewhere}, not ${dim}`;
    return {
      op: null,
      reason,
      fix: `Move that dimension to ${dim}, with \`permute\` or \`transpose\`.`,
    };
  }
  if (shape.length > 2 && dim > 1 && elementCount(shape.slice(1)) === wanted) {
    const reason = `each sample has the layer's ${wanted} elements, in ${shape.length - 1} dimensions`;
    return { op: null, reason, fix: "Flatten the input first: `flatten(1)`." };
  }
  const reason = `the layer is made for ${wanted}, and is given ${shape[dim]}`;
  const fix = `Make the layer for an input size of ${shape[dim]}, or give it ${wanted}.`;
  return { op: identityOf(trace, weight)[0].op, reason, fix };
}

export function shapeCauseOf(trace: Trace, failure: Failure, clash: Clash): ShapeCause | null {
  const [needless] = clash
    .flatMap((side) => needlessStep(trace, failure, side) ?? [])
    .sort((a, b) => (b.op?.index ?? 0) - (a.op?.index ?? 0));
  const [left, right] = clash.map(({ operand }) => failure.operands[operand].value);
  const [{ dim: leftDim }, { dim: rightDim }] = clash;
  if (needless || leftDim === null || rightDim === null) return needless ?? null;
  const [leftSize, rightSize] = [left.shape[leftDim], right.shape[rightDim]];
  if (isLayerTensor(trace, right) && !isLayerTensor(trace, left)) {
    const groups =
      failure.callee === "convolution" && !failure.op?.args[6] ? failure.op?.args[8] : 1;
    return layerCause(trace, left, leftDim, right, rightSize * Number(groups ?? 1));
  }
  return (
    resizingReshape(trace, left, leftDim, rightSize) ??
    resizingReshape(trace, right, rightDim, leftSize)
  );
}
