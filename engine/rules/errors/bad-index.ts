/** An index that lies outside the dimension that it indexes, and the line to blame for it. */
import { valuesOf } from "../../../kernels/elements";
import { coordinatesOf } from "../../../kernels/layout";
import type { FindingElement } from "../../protocol";
import type { Op, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { isView, shortName } from "../evidence/dataflow";
import { atText, shareText } from "../evidence/wording";
import type { Operand, TensorCall } from "./failure";
import { type History, makesLayer, sizeHistoryOf, walkBack } from "./origins";
import { operandText } from "./phrases";

export interface BadIndex {
  readonly element: FindingElement;
  /** "`indices` holds 7 at [0, 2], outside 0 to 6". */
  readonly text: string;
  /** Of the indices or, where the table is too small, of its size. */
  readonly history: History;
  readonly originText: string;
  readonly fix: string;
}

interface Lookup {
  readonly indices: Operand;
  readonly table: Value;
  readonly dim: number;
  /** A negative index counts from the end. */
  readonly wraps?: boolean;
  readonly ignored?: number;
}

/** These pass indices on without changing them. */
const COPIES = /^(to_copy|clone|cat|stack|index|index_select|repeat|unsafe_view)$/;

function lookupsIn({ callee, op, operands }: TensorCall): Lookup[] {
  if (!op || operands.length < 2) return [];
  const [{ value: table }, indices] = operands;
  if (callee.startsWith("embedding")) return [{ indices, table, dim: 0 }];
  if (callee.startsWith("nll_loss")) {
    return [
      { indices, table, dim: Math.min(1, table.shape.length - 1), ignored: Number(op.args[4]) },
    ];
  }
  if (/^(gather|scatter|index_(select|add|copy|fill))/.test(callee)) {
    return [
      { indices, table, dim: (Number(op.args[1]) + table.shape.length) % table.shape.length },
    ];
  }
  const list = op.args[1];
  if (!/^index(_put_?)?$/.test(callee) || !Array.isArray(list)) return [];
  const dims = list.flatMap((entry, dim) => (entry === null ? [] : dim));
  return dims.map((dim, i) => ({ indices: operands[i + 1], table, dim, wraps: true }));
}

/** Back to the op that computed the numbers. `holds` picks among the parts of a join. */
export function valueHistoryOf(
  { trace }: Analysis,
  value: Value,
  holds: (part: Value) => boolean,
): History {
  const copies = (op: Op) => isView(op) || COPIES.test(shortName(op));
  return walkBack(trace, value, ({ op }) =>
    copies(op) ? (op.inputs.find(holds) ?? op.inputs[0]) : undefined,
  );
}

export function holding(analysis: Analysis, index: number): (part: Value) => boolean {
  return (part) => {
    const tensor = analysis.read(part);
    return tensor !== null && Array.from(valuesOf(tensor), Number).includes(index);
  };
}

function badLookup(analysis: Analysis, call: TensorCall, lookup: Lookup): BadIndex | null {
  const { trace } = analysis;
  const { indices, table, dim, wraps, ignored } = lookup;
  const tensor = /int(32|64)/.test(indices.value.dtype) && analysis.read(indices.value);
  if (!tensor) return null;
  const size = table.shape[dim];
  const all = Array.from(valuesOf(tensor), Number);
  const isBad = (index: number) =>
    index !== ignored && (index >= size || index < (wraps ? -size : 0));
  const position = all.findIndex(isBad);
  if (position < 0) return null;
  const [index, at] = [all[position], coordinatesOf(tensor.shape, position)];
  const share = shareText(all.filter(isBad).length, all.length);
  const text = `${operandText(trace, call, indices)} holds ${index}${atText(at)}, outside 0 to ${size - 1}${share}`;
  const element = { at, dtype: indices.value.dtype, value: String(valuesOf(tensor)[position]) };
  const used = all.filter((each) => each !== ignored);
  const [least, most] = [Math.min, Math.max].map((pick) => used.reduce((a, b) => pick(a, b)));
  const sizes = sizeHistoryOf(trace, table, dim);
  const history = valueHistoryOf(analysis, indices.value, holding(analysis, index));
  const countsFromOne = least === 1 && most === size;
  const isComputed = history.at(0)?.op.inputs.some((input) => input !== history[0].result);
  // One value far beyond the rest marks padding or a missing label.
  const isMarker =
    index < 0 || (index > 2 * size && used.every((each) => each === index || !isBad(each)));
  if (makesLayer(trace, sizes.at(0)?.op) && !countsFromOne && !isComputed && !isMarker) {
    const fix = `Make the layer's size at least ${most + 1}, or keep the indices below ${size}.`;
    return {
      element,
      text,
      history: sizes,
      originText: `the layer is made with size ${size}`,
      fix,
    };
  }
  const forLoss = ignored === undefined ? "" : `, or pass ${index} as the loss's \`ignore_index\``;
  const fix = countsFromOne
    ? `They run from 1 to ${size}. Subtract 1, since indices count from 0.`
    : `Keep the indices between 0 and ${size - 1}${isMarker ? forLoss : ""}.`;
  return { element, text, history, originText: `the index ${index} is made`, fix };
}

export function badIndexIn(analysis: Analysis, call: TensorCall): BadIndex | null {
  return (
    lookupsIn(call)
      .flatMap((lookup) => badLookup(analysis, call, lookup) ?? [])
      .at(0) ?? null
  );
}
