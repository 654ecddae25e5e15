import { dtypes, isDtype, isFloat } from "../../kernels/dtype";
import { denseBytes, valuesOf } from "../../kernels/elements";
import { elementCount, isContiguous, type Layout } from "../../kernels/layout";
import { computeStatistics } from "../../kernels/statistics";
import { narrow, select, unsqueeze } from "../ops/lowering/views";
import {
  type JsonNumber,
  MAX_TILE_CELLS,
  type TensorDetail,
  type TensorRow,
  type Tile,
  type Window,
} from "../protocol";
import { tensorBrief } from "../report/report";
import { nonFiniteInRegion } from "../trace/non-finite";
import { BytesMissing } from "../trace/tensor-reader";
import type { Trace, Value } from "../trace/trace";
import { storedStatistics, type TraceFolder } from "../trace/trace-folder";
import { elementText, roundedText } from "./number-text";

type Figures = ReturnType<typeof storedStatistics>;
type Rows = TensorDetail["statistics"];

/** Whether the value has just the elements that its version's statistics describe. */
function isWholeRegion({ version, dtype, shape }: Value): boolean {
  const region = version?.region;
  return region?.dtype === dtype && elementCount(region.shape) === elementCount(shape);
}

export function tensorRow(trace: Trace, value: Value): TensorRow {
  const { id, version } = value;
  const found = version && isWholeRegion(value) ? nonFiniteInRegion(version) : null;
  return {
    value: id,
    ...tensorBrief(trace, value),
    nonFinite: Boolean(found?.nan || found?.infinity),
  };
}

function statisticsRows(figures: Figures, dtype: string): Rows {
  const exact = (value: JsonNumber | null) =>
    typeof value === "number" ? elementText(value, dtype) : value;
  const rounded = (value: JsonNumber | null) =>
    value === null ? null : roundedText(Number(value));
  const counted = (count: number) => count.toLocaleString("en-US");
  const ifFloat = (count: number) => (isFloat(dtype) ? counted(count) : null);
  const rows = {
    min: exact(figures.min),
    max: exact(figures.max),
    mean: rounded(figures.mean),
    std: rounded(figures.std),
    zeros: counted(figures.zeroCount),
    NaN: ifFloat(figures.nanCount),
    "+inf": ifFloat(figures.positiveInfinityCount),
    "-inf": ifFloat(figures.negativeInfinityCount),
    subnormal: ifFloat(figures.subnormalCount),
  };
  return Object.entries(rows).flatMap(([label, text]) => (text === null ? [] : [{ label, text }]));
}

/** What was noted of a value whose bytes are gone. */
function remainingRows(value: Value): Rows {
  const { version } = value;
  if (!version || !isWholeRegion(value)) return [];
  if (version.statistics) return statisticsRows(version.statistics, value.dtype);
  const figures = Object.entries(version.summary ?? {});
  return figures.map(([label, figure]) => ({ label, text: roundedText(Number(figure)) }));
}

function contentsOf(folder: TraceFolder, value: Value) {
  try {
    const tensor = folder.read(value);
    const figures = computeStatistics(tensor.dtype, denseBytes(tensor));
    const nonFinite =
      figures.nanCount + figures.positiveInfinityCount + figures.negativeInfinityCount > 0;
    const statistics = statisticsRows(storedStatistics(figures), value.dtype);
    return { statistics, nonFinite, missing: null };
  } catch (error) {
    if (!(error instanceof BytesMissing)) throw error;
    return { statistics: remainingRows(value), missing: error.message };
  }
}

export function tensorDetail(folder: TraceFolder, id: number): TensorDetail {
  const value = folder.trace.value(id);
  const { dtype, device, version } = value;
  const itemSize = isDtype(dtype) ? dtypes[dtype].bytes : (version?.region?.itemSize ?? 0);
  return {
    ...tensorRow(folder.trace, value),
    strides: value.strides,
    offset: value.offset,
    contiguous: isContiguous(value),
    byteLength: elementCount(value.shape) * itemSize,
    computedOn: device === "gpu" && version?.op?.lane === "cpu" ? "cpu" : null,
    producer: (value.producer ?? version?.op)?.index ?? null,
    ...contentsOf(folder, value),
  };
}

function windowOf<L extends Layout>(whole: L, window: Window): L {
  let plane = whole;
  while (plane.shape.length < 2) plane = unsqueeze(plane, 0);
  for (let dim = 0; plane.shape.length > 2; dim++)
    plane = select(plane, 0, window.leading[dim] ?? 0);
  const clip = (layout: L, dim: number, start: number, length: number): L => {
    const first = Math.min(Math.max(start, 0), layout.shape[dim]);
    return narrow(layout, dim, first, Math.min(Math.max(length, 0), layout.shape[dim] - first));
  };
  return clip(clip(plane, 0, window.row, window.rows), 1, window.column, window.columns);
}

export function tensorTile(folder: TraceFolder, id: number, window: Window): Tile {
  if (window.rows * window.columns > MAX_TILE_CELLS) {
    throw new Error(`A tile has at most ${MAX_TILE_CELLS} cells. Ask for a smaller window.`);
  }
  const part = folder.read(windowOf(folder.trace.value(id), window));
  const values = Array.from(valuesOf(part));
  return {
    rows: part.shape[0],
    columns: part.shape[1],
    texts: values.map((value) => elementText(value, part.dtype)),
    numbers: Float64Array.from(values, Number),
  };
}
