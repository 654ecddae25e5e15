/** Two tensors with one element per sample that broadcast into every pair of samples. */
import { elementCount, sameShape, type Shape } from "../../../kernels/layout";
import type { Op, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { shortName } from "../evidence/dataflow";
import { combines, isElementwise, isLossKernel, leavesUnitAxis, reshapes } from "./op-kinds";

const MOST_TRACED = 24;
const OPS_PER_LINE = 32;

/**
 * Where the axis of size 1 came from, from the least deliberate to the most: a layer or a pick left
 * it, the data came with it, an earlier line added it, or this line did.
 */
const origins = ["layer", "data", "earlier", "here"] as const;
export type Origin = (typeof origins)[number];

export interface Crossing {
  readonly op: Op;
  /** The operand with the extra axis of size 1, and the other one. */
  readonly column: Value;
  readonly flat: Value;
  readonly shape: Shape;
  readonly origin: Origin;
}

const withoutOnes = (shape: Shape) => shape.filter((size) => size !== 1);

/** The ops that the line ran just before this one. */
function earlierOnLine({ trace }: Analysis, op: Op): Op[] {
  const earlier: Op[] = [];
  for (let index = op.index - 1; index >= Math.max(0, op.index - OPS_PER_LINE); index--) {
    const other = trace.ops.at(index);
    if (other?.site !== op.site) break;
    earlier.push(other);
  }
  return earlier;
}

/** Losses expand their operands before the kernel sees them. */
function beforeExpansion(value: Value): Value {
  const { producer } = value;
  const isExpanded = producer?.scope?.library && shortName(producer) === "expand";
  return isExpanded ? producer.inputs[0] : value;
}

function originOf(column: Value, line: readonly Op[]): Origin {
  const found = new Set<Origin>();
  const traced = new Set([column]);
  for (const value of traced) {
    const { producer } = value;
    if (line.some((op) => reshapes(op) && op.outputs.includes(value))) {
      found.add("here");
    } else if (producer && isElementwise(producer) && traced.size < MOST_TRACED) {
      for (const input of producer.inputs) {
        if (sameShape(input.shape, value.shape)) traced.add(input);
      }
    } else if (producer && reshapes(producer)) {
      // A linear layer on three axes ends in a view of its product.
      const source = producer.inputs[0].producer;
      const keepsAxis = producer.inputs[0].shape.at(-1) === 1 && value.shape.at(-1) === 1;
      found.add(keepsAxis && source && leavesUnitAxis(source) ? "layer" : "earlier");
    } else {
      found.add(producer && leavesUnitAxis(producer) ? "layer" : "data");
    }
  }
  return origins.find((origin) => found.has(origin)) ?? "data";
}

/** One-hot rows and length masks are made this way. */
function comparesWithPositions(op: Op, { producer }: Value): boolean {
  return op.results[0].dtype === "bool" && producer !== null && shortName(producer) === "arange";
}

/** A ranking loss may flatten one of two columns of scores to get all pairs. */
function isScoresLaidFlat(flat: Value, line: readonly Op[]): boolean {
  const view = line.find(
    (op) => /^(squeeze|view)$/.test(shortName(op)) && op.outputs.includes(flat),
  );
  return view !== undefined && originOf(view.inputs[0], []) === "layer";
}

function crossedShape(a: Shape, b: Shape): Shape | null {
  if (sameShape(a, b) || !sameShape(withoutOnes(a), withoutOnes(b))) return null;
  const shape = a.map((size, axis) => Math.max(size, b[axis - a.length + b.length] ?? 1));
  return elementCount(shape) > elementCount(a) ? shape : null;
}

export function crossingAt(analysis: Analysis, op: Op): Crossing | null {
  if (op.inputs.length < 2 || op.backward || !op.finished) return null;
  if (!combines(op) && !isLossKernel(op)) return null;
  const operands = op.inputs.map(beforeExpansion).sort((a, b) => b.shape.length - a.shape.length);
  for (const [position, column] of operands.entries()) {
    for (const flat of operands.slice(position + 1)) {
      const shape = crossedShape(column.shape, flat.shape);
      // A tensor set against itself is meant to give all pairs.
      if (!shape || column.version === flat.version) continue;
      if (comparesWithPositions(op, flat)) continue;
      const line = earlierOnLine(analysis, op);
      if (column.shape.length > flat.shape.length) {
        const origin = originOf(column, line);
        const isArranged = origin !== "here" && isScoresLaidFlat(flat, line);
        return { op, column, flat, shape, origin: isArranged ? "earlier" : origin };
      }
      // A column against a row is how all pairs are written, unless neither was reshaped for it.
      const isShaped = [column, flat].some((each) => /here|earlier/.test(originOf(each, line)));
      if (isShaped && !isLossKernel(op)) continue;
      return { op, column, flat, shape, origin: "earlier" };
    }
  }
  return null;
}
