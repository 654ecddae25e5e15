import { aten } from "../../runtime/dispatch";
import { handleOf, shown } from "../../runtime/handles";
import type { Tensor } from "../tensor";
import type { Index } from "../types";

const ELLIPSIS = "...";
const SLICE = /^([+-]?\d+)?:([+-]?\d+)?(?::([+-]?\d+)?)?$/;

function slice(input: Tensor, dim: number, item: unknown): Tensor {
  const parts = typeof item === "string" && SLICE.exec(item.replaceAll(" ", ""));
  if (!parts) {
    throw new TypeError(
      `index takes whole numbers, slices such as "1:5", null and "...", not ${shown(item)}.`,
    );
  }
  const [start, end, step] = parts.slice(1).map((part) => (part ? BigInt(part) : undefined));
  if (start === undefined && end === undefined && step === undefined) return input;
  return aten("slice.Tensor", [input, dim, start, end, step ?? 1]);
}

/** `x.index([0, "1:5", null, "..."])` is Python's `x[0, 1:5, None, ...]`. It gives a view. */
export function index(input: Tensor, indices: readonly Index[]): Tensor {
  if (!Array.isArray(indices)) {
    throw new TypeError(`index takes an array such as [0, "1:5"], not ${shown(indices)}.`);
  }
  const rank = handleOf(input).shape.length;
  const named = indices.filter((item) => item !== null && item !== ELLIPSIS).length;
  if (named > rank)
    throw new RangeError(`index: ${named} indices are too many for a ${rank}-d tensor.`);
  if (indices.indexOf(ELLIPSIS) !== indices.lastIndexOf(ELLIPSIS)) {
    throw new RangeError('index: "..." may appear only once.');
  }
  let result = input;
  let dim = 0;
  for (const item of indices) {
    if (item === ELLIPSIS) dim += rank - named;
    else if (item === null) result = aten("unsqueeze.default", [result, dim++]);
    else if (typeof item === "bigint" || Number.isInteger(item)) {
      result = aten("select.int", [result, dim, BigInt(item)]);
    } else result = slice(result, dim++, item);
  }
  return result === input ? aten("alias.default", [input]) : result;
}
