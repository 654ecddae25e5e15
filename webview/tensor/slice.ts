/** NumPy's basic indexing, read from text and written back. */
import type { Range, Slice } from "../../engine/protocol";
import { clamp } from "../controls/scroll-axis";
import { counted } from "../wording";

export function wholeRange(size: number): Range {
  return { start: 0, step: 1, count: size };
}

export function indexAt({ start, step }: Range, position: number): number {
  return start + position * step;
}

/** Where `index` is in the range, or null if the range skips it. */
export function positionOf({ start, step, count }: Range, index: number): number | null {
  const position = (index - start) / step;
  return Number.isInteger(position) && position >= 0 && position < count
    ? Math.abs(position)
    : null;
}

/** Such as "0, ::2", "[..., -1]" or "x[3]". Throws an error that says what to change. */
export function parseSlice(text: string, shape: readonly number[]): Slice {
  const inside = text.trim().replace(/^[\w.]*\[(.*)\]$/s, "$1");
  const parts = inside.split(",").map((part) => part.trim());
  if (parts.at(-1) === "") parts.pop();

  const given = parts.filter((part) => part !== "...").length;
  if (parts.length - given > 1) throw new Error('Use "..." only once.');
  if (given > shape.length) {
    throw new Error(`Too many indices: the tensor has ${counted(shape.length, "dimension")}.`);
  }
  if (!parts.includes("...")) parts.push("...");
  const rest = Array<string>(shape.length - given).fill(":");
  const expanded = parts.flatMap((part) => (part === "..." ? rest : [part]));
  return {
    ranges: expanded.map((part, dimension) => parsePart(part, shape[dimension], dimension)),
    dropped: expanded.flatMap((part, dimension) => (part.includes(":") ? [] : [dimension])),
  };
}

function parsePart(part: string, size: number, dimension: number): Range {
  const fields = part.split(":").map((field) => field.trim());
  const readable = fields.every((field) => /^([+-]?\d+)?$/.test(field));
  if (part === "") throw new Error(`Dimension ${dimension} is blank. Write ":" for all of it.`);
  if (!readable || fields.length > 3) {
    throw new Error(`Cannot read "${part}". Write an index, start:stop:step or "...".`);
  }
  const [start, stop, step = 1] = fields.map((field) => (field ? Number(field) : undefined));
  if (fields.length === 1) {
    const index = Number(part);
    if (index >= -size && index < size) return { start: (index + size) % size, step: 1, count: 1 };
    throw new Error(`Index ${part} is outside dimension ${dimension}, whose size is ${size}.`);
  }
  if (step === 0) throw new Error("A step cannot be zero.");

  const [low, high] = step > 0 ? [0, size] : [-1, size - 1];
  const bound = (index: number) => clamp(index < 0 ? index + size : index, low, high);
  const [defaultStart, defaultStop] = step > 0 ? [low, high] : [high, low];
  const first = start === undefined ? defaultStart : bound(start);
  const end = stop === undefined ? defaultStop : bound(stop);
  const count = Math.ceil((end - first) / clamp(step, -size, size));
  if (!(count > 0)) {
    throw new Error(`"${part}" selects nothing of dimension ${dimension}, whose size is ${size}.`);
  }
  return { start: first, step: count === 1 ? 1 : step, count };
}

export function sliceText({ ranges, dropped }: Slice, shape: readonly number[]): string {
  const parts = ranges.map((range, dimension) =>
    dropped.includes(dimension) ? String(range.start) : rangeText(range, shape[dimension]),
  );
  return parts.join(", ");
}

function rangeText(range: Range, size: number): string {
  const { start, step, count } = range;
  const next = indexAt(range, count);
  const from = start === (step > 0 ? 0 : size - 1) ? "" : start;
  const to = next < 0 || next >= size ? "" : indexAt(range, count - 1) + Math.sign(step);
  return step === 1 ? `${from}:${to}` : `${from}:${to}:${step}`;
}
