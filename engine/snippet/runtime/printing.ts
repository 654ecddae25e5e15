/** Tensors as text, character for character as PyTorch prints them with its default options. */
import { isFloat } from "../../../kernels/dtype";
import type { Element } from "../../../kernels/elements";
import { elementCount } from "../../../kernels/layout";
import type { Tensor } from "../api/tensor";
import { gradientSuffixes } from "../autograd/graph";
import type { Handle } from "../messages";
import { defaultDtypes } from "./default-dtypes";
import { readElements } from "./elements";
import { handleOf } from "./handles";

const PRECISION = 4;
const ALL_DIGITS = 100;
const LINE_WIDTH = 80;
/** A tensor with more elements shows only the edges of each dimension. */
const MOST_ELEMENTS = 1000;
const EDGE = 3;
const OPENING = "tensor(";

/** JavaScript rounds an exact tie up, and Python to the even digit. `exact` has all the digits. */
function evenOnTie(rounded: string, exact: string): string {
  const cut = exact.indexOf(".") + 1 + PRECISION;
  return /^[02468]50*(e|$)/.test(exact.slice(cut - 1))
    ? exact.slice(0, cut) + exact.replace(/^[^e]*/, "")
    : rounded;
}

const notations = {
  whole: (size: number) => `${size}.`,
  fixed: (size: number) => evenOnTie(size.toFixed(PRECISION), size.toFixed(ALL_DIGITS)),
  scientific: (size: number) =>
    evenOnTie(size.toExponential(PRECISION), size.toExponential(ALL_DIGITS)).replace(
      /(?<=e.)\d$/,
      "0$&",
    ),
};

function notationFor(sizes: readonly number[]): keyof typeof notations {
  const least = sizes.reduce((a, b) => Math.min(a, b), Infinity);
  const most = sizes.reduce((a, b) => Math.max(a, b), 0);
  if (most / least > 1000 || most > 1e8 || least < 1e-4) return "scientific";
  return sizes.every(Number.isInteger) ? "whole" : "fixed";
}

/** Each element's text, and the width of a column, which zeros and non-finite values may exceed. */
function formatElements(
  { dtype }: Handle,
  elements: Element[],
): { texts: string[]; width: number } {
  const widest = (texts: string[]) => texts.reduce((most, { length }) => Math.max(most, length), 1);
  if (!isFloat(dtype)) {
    const texts = elements.map((x) => (dtype === "bool" ? (x ? "True" : "False") : String(x)));
    return { texts, width: widest(texts) };
  }
  const values = elements.map(Number);
  const ordinary = values.filter((value) => Number.isFinite(value) && value !== 0);
  const notation = notations[notationFor(ordinary.map(Math.abs))];
  const format = (value: number) => {
    if (Number.isNaN(value)) return "nan";
    const sign = value < 0 || Object.is(value, -0) ? "-" : "";
    return sign + (Number.isFinite(value) ? notation(Math.abs(value)) : "inf");
  };
  return { texts: values.map(format), width: widest(ordinary.map(format)) };
}

function formatValues(tensor: Tensor): string {
  const handle = handleOf(tensor);
  const { shape, strides } = handle;
  const isCut = shape.map((size) => elementCount(shape) > MOST_ELEMENTS && size > 2 * EDGE);
  // A cut dimension is read as two: which edge, and the place within it.
  const edges = {
    shape: shape.flatMap((size, dim) => (isCut[dim] ? [2, EDGE] : [size])),
    strides: strides.flatMap((step, dim) =>
      isCut[dim] ? [(shape[dim] - EDGE) * step, step] : [step],
    ),
  };
  const { texts, width } = formatElements(
    handle,
    Array.from(readElements(tensor, "printed", edges)),
  );
  let next = 0;

  function formatFrom(dim: number): string {
    if (dim === shape.length) return texts[next++].padStart(width);
    const isRow = dim === shape.length - 1;
    const length = isCut[dim] ? 2 * EDGE : shape[dim];
    const items = Array.from({ length }, () => formatFrom(dim + 1));
    if (isCut[dim]) items.splice(EDGE, 0, isRow ? " ..." : "...");
    const indent = OPENING.length + dim;
    const perLine = isRow ? Math.max(1, Math.floor((LINE_WIDTH - indent) / (width + 2))) : 1;
    const lines = Array.from({ length: Math.ceil(items.length / perLine) }, (_, line) =>
      items.slice(line * perLine, (line + 1) * perLine).join(", "),
    );
    const breaks = "\n".repeat(isRow ? 1 : shape.length - dim - 1);
    return `[${lines.join(`,${breaks}${" ".repeat(indent + 1)}`)}]`;
  }
  return formatFrom(0);
}

/** What the values alone do not show. */
function suffixesOf({ dtype, shape, device }: Handle): string[] {
  const isEmpty = shape.includes(0);
  const evident: string[] = [defaultDtypes.float, ...(isEmpty ? [] : ["int64", "bool"])];
  return [
    ...(device === "cpu" ? [] : [`device='${device}'`]),
    ...(isEmpty && shape.length > 1 ? [`size=(${shape.join(", ")})`] : []),
    ...(evident.includes(dtype) ? [] : [`dtype=torch.${dtype}`]),
  ];
}

export function formatTensor(tensor: Tensor): string {
  const handle = handleOf(tensor);
  let text = OPENING + (handle.shape.includes(0) ? "[]" : formatValues(tensor));
  // PyTorch counts the last line of the values as two columns longer than it is.
  let column = text.length - text.lastIndexOf("\n") + 1;
  for (const suffix of [...suffixesOf(handle), ...gradientSuffixes(tensor)]) {
    const fits = column + 2 + suffix.length <= LINE_WIDTH;
    text += fits ? `, ${suffix}` : `,\n${" ".repeat(OPENING.length)}${suffix}`;
    column = (fits ? column + 2 : OPENING.length) + suffix.length;
  }
  return `${text})`;
}
