import { denseBytes } from "../../kernels/elements";
import { elementCount, isContiguous } from "../../kernels/layout";
import { computeStatistics, nonFiniteCount } from "../../kernels/statistics";
import type { OpLink, TensorDetail, TensorRow } from "../protocol";
import { tensorBrief } from "../report/report";
import { shortName } from "../rules/evidence/dataflow";
import { nonFiniteInRegion } from "../trace/non-finite";
import { isWholeRegion, itemSizeOf } from "../trace/tensor-reader";
import type { Op, Trace, Value } from "../trace/trace";
import type { TraceFolder } from "../trace/trace-folder";
import { wholeRanges } from "./tensor-source";
import { aliasesOf } from "./tensor/aliases";
import { notedRows, statisticsRows } from "./tensor/statistics-rows";
import { missingReason, valueSource } from "./tensor/value-source";

const MAX_LINKS = 20;
/** A hover waits for this many elements to be measured: some tens of milliseconds. */
const MAX_MEASURED_ELEMENTS = 2 ** 22;

export function tensorRow(trace: Trace, value: Value): TensorRow {
  const { id, version } = value;
  const found = version && isWholeRegion(value) ? nonFiniteInRegion(version) : null;
  return {
    value: id,
    ...tensorBrief(trace, value),
    nonFinite: Boolean(found?.nan || found?.infinity),
  };
}

function contentsOf(folder: TraceFolder, value: Value) {
  try {
    const { dtype, shape, statistics: known, read } = valueSource(folder, value.id);
    if (!known && elementCount(shape) > MAX_MEASURED_ELEMENTS) {
      return { statistics: [], missing: null };
    }
    const figures = known ?? computeStatistics(dtype, denseBytes(read(wholeRanges(shape))));
    const nonFinite = nonFiniteCount(figures) > 0;
    return { statistics: statisticsRows(figures, dtype), nonFinite, missing: null };
  } catch (error) {
    return { statistics: notedRows(value), missing: missingReason(error) };
  }
}

function linkTo(op: Op): OpLink {
  return { index: op.index, name: shortName(op), file: op.site.file, line: op.site.line };
}

export function tensorDetail(folder: TraceFolder, id: number): TensorDetail {
  const { trace } = folder;
  const value = trace.value(id);
  const { device, version, readers } = value;
  const producer = value.producer ?? version?.op;
  const aliases = aliasesOf(trace, value);
  return {
    ...tensorRow(trace, value),
    strides: value.strides,
    offset: value.offset,
    contiguous: isContiguous(value),
    byteLength: elementCount(value.shape) * itemSizeOf(value),
    computedOn: device === "gpu" && version?.op?.lane === "cpu" ? "cpu" : null,
    producer: producer?.index ?? null,
    madeBy: producer ? linkTo(producer) : null,
    readBy: readers.slice(0, MAX_LINKS).map(linkTo),
    readByCount: readers.length,
    aliases: aliases
      .slice(0, MAX_LINKS)
      .map((alias) => ({ ...tensorRow(trace, alias.value), op: alias.op })),
    aliasCount: aliases.length,
    ...contentsOf(folder, value),
  };
}
