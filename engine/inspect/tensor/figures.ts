import { setImmediate } from "node:timers/promises";
import { isFloat } from "../../../kernels/dtype";
import { denseBytes, denseTensor, type HostTensor } from "../../../kernels/elements";
import { floatFormats } from "../../../kernels/float-format";
import { elementCount } from "../../../kernels/layout";
import {
  computeStatistics,
  mergeStatistics,
  nonFiniteCount,
  type Statistics,
} from "../../../kernels/statistics";
import type { Figures, Range } from "../../protocol";
import type { Value } from "../../trace/trace";
import type { TensorSource } from "../tensor-source";
import { Chunks, numbersOf, SAMPLING_THRESHOLD } from "./chunks";
import { ExponentCounts } from "./exponents";
import { notedRows, statisticsRows } from "./statistics-rows";
import { knownStatistics } from "./value-source";

const SAMPLE_CHUNKS = 256;
const SAMPLE_CHUNK_ELEMENTS = 2 ** 14;

function limitsOf(dtype: string): Figures["limits"] {
  if (!isFloat(dtype)) return null;
  const { minExponent, mantissaBits, max } = floatFormats[dtype];
  return { subnormal: 2 ** (minExponent - mantissaBits), normal: 2 ** minExponent, max };
}

function extentOf({ min, max }: Statistics): Figures["extent"] {
  return min === null || max === null ? null : { min: Number(min), max: Number(max) };
}

/** The source with its dimensions in the order of its storage, which is the quickest to read. */
function inStorageOrder(source: TensorSource): TensorSource {
  const { dtype, shape, strides } = source;
  if (!strides) return source;
  const order = shape.map((_, dim) => dim).sort((a, b) => strides[b] - strides[a]);
  const sorted = (sizes: readonly number[]) => order.map((dim) => sizes[dim]);
  const read = (ranges: readonly Range[]): HostTensor => {
    const part = source.read(shape.map((_, dim) => ranges[order.indexOf(dim)]));
    return { ...part, shape: sorted(part.shape), strides: sorted(part.strides) };
  };
  return { dtype, shape: sorted(shape), read };
}

/** Evenly spaced, and with the first and the last elements, where faults tend to be. */
async function* sampleOf(shape: readonly number[]): AsyncGenerator<Range[]> {
  const chunks = new Chunks(shape, SAMPLE_CHUNK_ELEMENTS);
  for (let i = 0; i < SAMPLE_CHUNKS; i++) {
    await setImmediate();
    yield chunks.at(Math.round((i / (SAMPLE_CHUNKS - 1)) * (chunks.count - 1)));
  }
}

function sampleNote(source: TensorSource, sampled: number): string {
  const subject = source.statistics ? "The histogram is" : "These figures are";
  const [part, all] = [sampled, elementCount(source.shape)].map((n) => n.toLocaleString("en-US"));
  return `${subject} of a sample: ${part} of ${all} elements.`;
}

export async function figuresOf(source: TensorSource, whole = false): Promise<Figures> {
  const { dtype, shape } = source;
  const ordered = inStorageOrder(source);
  const isSampled = !whole && elementCount(shape) > SAMPLING_THRESHOLD;
  const exponents = new ExponentCounts();
  let statistics = source.statistics ?? computeStatistics(dtype, new Uint8Array(0));
  let readCount = 0;
  for await (const ranges of isSampled ? sampleOf(ordered.shape) : new Chunks(ordered.shape)) {
    const part = ordered.read(ranges);
    const bytes = denseBytes(part);
    exponents.add(numbersOf(denseTensor(dtype, part.shape, bytes)));
    if (!source.statistics)
      statistics = mergeStatistics(statistics, computeStatistics(dtype, bytes));
    readCount += elementCount(part.shape);
  }
  return {
    dtype,
    shape,
    statistics: statisticsRows(statistics, dtype),
    extent: extentOf(statistics),
    nonFiniteCount: nonFiniteCount(statistics),
    exponents: exponents.histogram(),
    limits: limitsOf(dtype),
    partial: isSampled ? sampleNote(source, readCount) : null,
    missing: null,
  };
}

/** For a tensor whose values are gone. `value` is given where it is one of the run's. */
export function figuresWithoutValues(
  { dtype, shape }: Pick<Figures, "dtype" | "shape">,
  missing: string,
  value?: Value,
): Figures {
  const known = value && knownStatistics(value);
  return {
    dtype,
    shape,
    statistics: value ? notedRows(value) : [],
    extent: known ? extentOf(known) : null,
    nonFiniteCount: known ? nonFiniteCount(known) : 0,
    exponents: { lowest: 0, counts: [] },
    limits: limitsOf(dtype),
    partial: null,
    missing,
  };
}
