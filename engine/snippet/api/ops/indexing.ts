/** Python's square brackets. */
import { aten } from "../../runtime/dispatch";
import { handleOf, isTensor, shown } from "../../runtime/handles";
import { bind } from "../../runtime/options";
import { flattenData } from "../../runtime/tensor-data";
import { tensor } from "../creation";
import type { Tensor } from "../tensor";
import type { Index, Operand } from "../types";

const ELLIPSIS = "...";
const SLICE = /^([+-]?\d+)?:([+-]?\d+)?(?::([+-]?\d+)?)?$/;

function slice(input: Tensor, dim: number, item: unknown): Tensor {
  const parts = typeof item === "string" && SLICE.exec(item.replaceAll(" ", ""));
  if (!parts) {
    throw new TypeError(
      'index takes whole numbers, slices such as "1:5", null, "...", tensors and arrays, ' +
        `not ${shown(item)}.`,
    );
  }
  const [start, end, step] = parts.slice(1).map((part) => (part ? BigInt(part) : undefined));
  if (start === undefined && end === undefined && step === undefined) return input;
  return aten("slice.Tensor", [input, dim, start, end, step ?? 1]);
}

function isMask(item: Index): boolean {
  return isTensor(item) && (item.dtype === "bool" || item.dtype === "uint8");
}

/** An array becomes a tensor, and a 0-d integer tensor a number. */
function normalised(item: Index, { device }: Tensor): Index {
  if (Array.isArray(item)) {
    const { items } = flattenData(item);
    const fraction = items.find((entry) => typeof entry === "number" && !Number.isInteger(entry));
    if (fraction !== undefined) throw new TypeError(`index: ${fraction} is no whole number.`);
    const areBooleans = items.length > 0 && items.every((entry) => typeof entry === "boolean");
    return tensor(item, { dtype: areBooleans ? "bool" : "int64", device });
  }
  const isPosition = isTensor(item) && item.dim() === 0 && item.dtype.startsWith("int");
  return isPosition ? item.itemBigInt() : item;
}

function dimensionsTaken(item: Index): number {
  if (item === null || item === ELLIPSIS) return 0;
  return isTensor(item) && isMask(item) ? item.dim() : 1;
}

/** Applies what gives a view. `tensors` is what remains to index that view with, if anything. */
function applyViews(input: Tensor, indices: readonly Index[]) {
  if (!Array.isArray(indices)) {
    throw new TypeError(`index takes an array such as [0, "1:5"], not ${shown(indices)}.`);
  }
  const rank = handleOf(input).shape.length;
  const items = indices.map((item) => normalised(item, input));
  const named = items.reduce<number>((count, item) => count + dimensionsTaken(item), 0);
  if (named > rank)
    throw new RangeError(`index: ${named} indices are too many for a ${rank}-d tensor.`);
  if (items.indexOf(ELLIPSIS) !== items.lastIndexOf(ELLIPSIS)) {
    throw new RangeError('index: "..." may appear only once.');
  }
  const tensors: (Tensor | null)[] = [];
  let view = input;
  let dim = 0;
  let covered = 0;
  for (const item of items) {
    if (item === ELLIPSIS) dim += rank - named;
    else if (item === null) view = aten("unsqueeze.default", [view, dim++]);
    else if (isTensor(item)) {
      // A 0-d mask keeps or drops a new dimension.
      const addsDimension = isMask(item) && item.dim() === 0;
      if (addsDimension) view = view.unsqueeze(dim);
      const picks = addsDimension ? item.unsqueeze(0) : item;
      tensors.push(...Array.from({ length: dim - covered }, () => null), picks);
      dim += dimensionsTaken(picks);
      covered = dim;
    } else if (typeof item === "bigint" || (typeof item === "number" && Number.isInteger(item))) {
      view = aten("select.int", [view, dim, BigInt(item)]);
    } else view = slice(view, dim++, item);
  }
  return { view, tensors };
}

/**
 * `x.index([0, "1:5", null, "..."])` is Python's `x[0, 1:5, None, ...]`. It gives a view, unless
 * a tensor or an array is among the indices: `x.index([mask])`, `x.index([":", [2, 0]])`.
 */
export function index(input: Tensor, indices: readonly Index[]): Tensor {
  const { view, tensors } = applyViews(input, indices);
  if (tensors.length > 0) return aten("index.Tensor", [view, tensors]);
  return view === input ? aten("alias.default", [input]) : view;
}

type Accumulate = boolean | { accumulate?: boolean };

function assignment(name: string, { dtype, device }: Tensor, value: Operand, given?: Accumulate) {
  const { accumulate = false } = bind<{ accumulate?: boolean }>(name, [given], ["accumulate"]);
  return { values: isTensor(value) ? value : tensor(value, { dtype, device }), accumulate };
}

/**
 * `x.indexPut_([0, "1:5"], value)` is Python's `x[0, 1:5] = value`, for all that `index` takes.
 * With `accumulate` it adds, once for each time that a position is named.
 */
export function indexPut_(
  input: Tensor,
  indices: readonly Index[],
  value: Operand,
  accumulate?: Accumulate,
): Tensor {
  const { view, tensors } = applyViews(input, indices);
  const { values, accumulate: adds } = assignment("indexPut_", input, value, accumulate);
  if (tensors.length > 0) aten("index_put_.default", [view, tensors, values, adds]);
  else if (adds) view.add_(values);
  else if (values.dim() === 0 && values.device === view.device) view.fill_(values);
  else view.copy_(values);
  return input;
}

/** `indexPut_` on a copy. */
export function indexPut(
  input: Tensor,
  indices: readonly Index[],
  value: Operand,
  accumulate?: Accumulate,
): Tensor {
  if (!Array.isArray(indices) || !indices.every(isTensor))
    return indexPut_(input.clone(), indices, value, accumulate);
  const { values, accumulate: adds } = assignment("indexPut", input, value, accumulate);
  return aten("index_put.default", [input, indices, values, adds]);
}
