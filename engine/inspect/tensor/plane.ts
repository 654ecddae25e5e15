/** A two-dimensional cut of a tensor, as exact values or as a picture. */
import { type HostTensor, valuesOf } from "../../../kernels/elements";
import { elementCount } from "../../../kernels/layout";
import {
  marks,
  MAX_PICTURE_CELLS,
  MAX_TILE_CELLS,
  type Params,
  type Picture,
  type Plane,
  type Range,
  type Tile,
  type Window,
} from "../../protocol";
import { elementText } from "../number-text";
import type { TensorSource } from "../tensor-source";
import { Chunks, numbersOf, SAMPLING_THRESHOLD } from "./chunks";
import { checkRanges, countsOf, isIndex, readRanges, within } from "./ranges";

/** Of a plane too large to read, a window up to this size is still read whole. */
const EXACT_WINDOW_ELEMENTS = 2 ** 22;

const ONE_INDEX: Range = { start: 0, step: 1, count: 1 };

/** Some rows and columns of a plane. */
interface Rectangle {
  rows: Range;
  columns: Range;
}

type PictureRequest = Omit<Params<"picture">, "tensor">;

function checkPlane(source: TensorSource, { ranges, rowAxis, columnAxis }: Plane): void {
  checkRanges(source.shape, ranges);
  const axes = [rowAxis, columnAxis].filter((axis) => axis !== null);
  const areAxesValid =
    axes.every((axis) => isIndex(axis, ranges.length)) && new Set(axes).size === axes.length;
  if (!areAxesValid || ranges.some(({ count }, dim) => count > 1 && !axes.includes(dim))) {
    throw new Error("Choose two different axes, and one index in every other dimension.");
  }
}

function clipped({ ranges, rowAxis, columnAxis }: Plane, window: Window): Rectangle {
  const { row, column, rows, columns } = window;
  if (![row, column, rows, columns].every((bound) => isIndex(bound, Infinity))) {
    throw new Error("A window is given in whole numbers from 0 up.");
  }
  const isEmpty = ranges.some(({ count }) => count === 0);
  const clip = (axis: number | null, start: number, length: number): Range => {
    const size = isEmpty ? 0 : axis === null ? 1 : ranges[axis].count;
    return { start, step: 1, count: Math.max(0, Math.min(length, size - start)) };
  };
  return { rows: clip(rowAxis, row, rows), columns: clip(columnAxis, column, columns) };
}

function readRectangle(
  source: TensorSource,
  plane: Plane,
  { rows, columns }: Rectangle,
): HostTensor {
  const { rowAxis, columnAxis } = plane;
  const ranges = plane.ranges.map((range, dim) =>
    within(range, dim === rowAxis ? rows : dim === columnAxis ? columns : ONE_INDEX),
  );
  const part = readRanges(source, ranges);
  const strides = [rowAxis, columnAxis].map((axis) => (axis === null ? 0 : part.strides[axis]));
  return { ...part, shape: [rows.count, columns.count], strides };
}

export function tileOf(source: TensorSource, plane: Plane, window: Window): Tile {
  checkPlane(source, plane);
  const rectangle = clipped(plane, window);
  const [rows, columns] = [rectangle.rows.count, rectangle.columns.count];
  if (rows * columns > MAX_TILE_CELLS) {
    throw new Error(`A tile has at most ${MAX_TILE_CELLS} cells. Ask for a smaller window.`);
  }
  const values =
    rows * columns > 0 ? Array.from(valuesOf(readRectangle(source, plane, rectangle))) : [];
  return {
    rows,
    columns,
    texts: values.map((value) => elementText(value, source.dtype)),
    numbers: Float64Array.from(values, Number),
  };
}

/** One axis of a picture: the indices that are read, and how many of them make a block. */
interface Axis {
  range: Range;
  perBlock: number;
}

function blockCount({ range, perBlock }: Axis): number {
  return Math.ceil(range.count / perBlock);
}

function firstOfEachBlock(axis: Axis): Axis {
  const range = { start: axis.range.start, step: axis.perBlock, count: blockCount(axis) };
  return { range, perBlock: 1 };
}

/** Leaves out rows before columns, unless it is the columns that lie whole in storage. */
function thinned(source: TensorSource, plane: Plane, axes: Axis[]): Axis[] {
  const strideOf = (axis: number | null) => (axis === null ? 0 : (source.strides?.[axis] ?? -axis));
  const order = strideOf(plane.rowAxis) >= strideOf(plane.columnAxis) ? [0, 1] : [1, 0];
  const result = [...axes];
  for (const i of order) {
    const isSmall = result[0].range.count * result[1].range.count <= EXACT_WINDOW_ELEMENTS;
    if (!isSmall) result[i] = firstOfEachBlock(result[i]);
  }
  return result;
}

/** Adds `numbers[from..to)` to the blocks from `cell` on. The first block has room for `room` more. */
function addRow(
  picture: Picture,
  numbers: Float32Array | Float64Array,
  { from, to, cell, room, perBlock }: Record<"from" | "to" | "cell" | "room" | "perBlock", number>,
): void {
  for (let i = from, end = from + room; i < to; cell++, end += perBlock) {
    const stop = Math.min(end, to);
    const held = picture.numbers[cell];
    let greatest = Number.isNaN(held) ? -1 : Math.abs(held);
    for (; i < stop; i++) {
      const value = numbers[i];
      const magnitude = Math.abs(value);
      if (magnitude <= greatest) continue;
      if (magnitude < Infinity) {
        greatest = magnitude;
        picture.numbers[cell] = value;
      } else if (value > 0) picture.marks[cell] |= marks.positiveInfinity;
      else picture.marks[cell] |= value < 0 ? marks.negativeInfinity : marks.nan;
    }
  }
}

async function fill(picture: Picture, source: TensorSource, plane: Plane, [down, across]: Axis[]) {
  const { perBlock } = across;
  for await (const [rows, columns] of new Chunks([down.range.count, across.range.count])) {
    const rectangle = { rows: within(down.range, rows), columns: within(across.range, columns) };
    const numbers = numbersOf(readRectangle(source, plane, rectangle));
    const firstColumn = Math.floor(columns.start / perBlock);
    const room = perBlock - (columns.start % perBlock);
    for (let row = 0; row < rows.count; row++) {
      const from = row * columns.count;
      const cell = Math.floor((rows.start + row) / down.perBlock) * picture.columns + firstColumn;
      addRow(picture, numbers, { from, to: from + columns.count, cell, room, perBlock });
    }
  }
}

export async function pictureOf(source: TensorSource, request: PictureRequest): Promise<Picture> {
  const { plane, window, rowsPerBlock, columnsPerBlock, whole } = request;
  checkPlane(source, plane);
  if (![rowsPerBlock, columnsPerBlock].every((size) => Number.isSafeInteger(size) && size > 0)) {
    throw new Error("A block has a whole number of rows and of columns, from 1 up.");
  }
  const rectangle = clipped(plane, window);
  const axes = [
    { range: rectangle.rows, perBlock: rowsPerBlock },
    { range: rectangle.columns, perBlock: columnsPerBlock },
  ];
  const [rows, columns] = axes.map(blockCount);
  if (rows * columns > MAX_PICTURE_CELLS) {
    throw new Error(`A picture has at most ${MAX_PICTURE_CELLS} cells. Ask for larger blocks.`);
  }
  const numbers = new Float64Array(rows * columns).fill(NaN);
  const picture: Picture = { rows, columns, numbers, marks: new Uint8Array(numbers.length) };
  const isHuge = !whole && elementCount(countsOf(plane.ranges)) > SAMPLING_THRESHOLD;
  const read = isHuge ? thinned(source, plane, axes) : axes;
  await fill(picture, source, plane, read);
  const isSampled = read.some(({ range }, i) => range.count < axes[i].range.count);
  return isSampled ? { ...picture, sampled: true } : picture;
}
