/** Reads what a conversion from floats to integers was given and what it made of it. */
import { type Dtype, isFloat } from "../../../kernels/dtype";
import { type Elements, valuesOf } from "../../../kernels/elements";
import type { Shape } from "../../../kernels/layout";
import type { Argument } from "../../trace/events";
import type { Op, Trace, Value } from "../../trace/trace";
import type { Analysis } from "../analysis";
import { argumentRange, isInteger, plainName, type Range, tensorIn } from "./ranges";

/** The position of the argument that is converted. */
const SOURCES: Record<string, number | undefined> = {
  to_copy: 0,
  copy: 1,
  fill: 1,
  full: 1,
  full_like: 1,
  new_full: 2,
  masked_fill: 2,
  index_fill: 3,
  scatter: 3,
};

export interface Cast {
  readonly op: Op;
  readonly dtype: Dtype;
  /** Null for a number. */
  readonly source: Value | null;
  readonly range: Range;
  /** False where the script assigned or filled, and so named no integer dtype at this op. */
  readonly isExplicit: boolean;
}

function isFloatNumber(argument: Argument | undefined): boolean {
  return typeof argument === "object" && argument !== null && "float" in argument;
}

export function castBy(trace: Trace, op: Op): Cast | null {
  const dtype = op.results.at(0)?.dtype;
  const position = isInteger(dtype) ? SOURCES[plainName(op)] : undefined;
  if (!isInteger(dtype) || position === undefined) return null;
  const argument = op.args[position];
  const source = tensorIn(trace, argument);
  if (source ? !isFloat(source.dtype) : !isFloatNumber(argument)) return null;
  const range = argumentRange(trace, argument);
  return { op, dtype, source, range, isExplicit: position === 0 };
}

export interface Converted {
  readonly shape: Shape;
  readonly before: Elements;
  readonly after: Elements;
}

/** Element by element. A single value that fills only part of the result is given on its own. */
export function convertedBy(analysis: Analysis, { op, source, range }: Cast): Converted | null {
  if (!source || !/copy|^fill$/.test(plainName(op))) {
    const single = source ? analysis.read(source) : null;
    const before = single ? valuesOf(single) : Float64Array.of(range.min);
    return { shape: [], before, after: Float64Array.of(Math.trunc(Number(before[0])) + 0) };
  }
  const [given, result] = [analysis.read(source), analysis.read(op.results[0])];
  if (!given || !result) return null;
  const { shape } = result;
  const missing = shape.length - given.shape.length;
  const strides = shape.map((_, dim) =>
    given.shape[dim - missing] > 1 ? given.strides[dim - missing] : 0,
  );
  return { shape, before: valuesOf({ ...given, shape, strides }), after: valuesOf(result) };
}
