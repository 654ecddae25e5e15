/** What a cast did to the elements. */
import { type Dtype, dtypes, integerRange, isDtype, isFloat } from "../../../kernels/dtype";
import { decode, type Element, encode, valuesOf } from "../../../kernels/elements";
import { elementCount, sameShape } from "../../../kernels/layout";
import type { ConversionRef, Loss, LossView } from "../../protocol";
import { BytesMissing } from "../../trace/tensor-reader";
import type { TraceFolder } from "../../trace/trace-folder";
import { roundedText } from "../number-text";
import { conversionsByRow, rowKey } from "./conversion-lists";
import { type Conversion, conversionsOf } from "./conversions";

/** A row of a long loop stops after about a second of reading. */
const MOST_ELEMENTS_COMPARED = 30_000_000;
const MOST_CASTS_COMPARED = 5000;

type Tally = Omit<Loss, "largestError"> & { largestError: number };

const noLoss = (elements: number): Tally => ({
  elements,
  changed: 0,
  largestError: 0,
  overflowed: 0,
  flushed: 0,
});

/** Exact for 64-bit integers too, as long as the distance itself is below 2^53. */
function distance(a: Element, b: Element): number {
  const areWhole = () => [a, b].every((one) => typeof one === "bigint" || Number.isInteger(one));
  if ((typeof a === "bigint" || typeof b === "bigint") && areWhole()) {
    return Math.abs(Number(BigInt(a) - BigInt(b)));
  }
  return Math.abs(Number(a) - Number(b));
}

export function tallyLoss(before: ArrayLike<Element>, after: ArrayLike<Element>, to: Dtype): Tally {
  const tally = noLoss(before.length);
  const range = dtypes[to].kind === "int" ? integerRange(to) : null;
  const toFloat = isFloat(to);
  for (let i = 0; i < before.length; i++) {
    const [was, is] = [before[i], after[i]];
    if (was === is || (Number.isNaN(was) && Number.isNaN(is))) continue;
    const error = distance(was, is);
    if (error === 0) continue;
    tally.changed++;
    // A fraction is cut off first, so 255.9 still fits a uint8.
    const overflows = range
      ? !(was > range.min - 1n && was < range.max + 1n)
      : toFloat && !Number.isFinite(error);
    if (overflows) tally.overflowed++;
    else if (error > tally.largestError) tally.largestError = error;
    if (toFloat && is === 0) tally.flushed++;
  }
  return tally;
}

/** The values that each dtype holds all of, as far as that follows from sizes alone. */
function alwaysFits(from: string, to: string): boolean {
  if (from === to || from === "bool") return true;
  if (!isDtype(from) || !isDtype(to)) return false;
  const [narrow, wide] = [dtypes[from], dtypes[to]];
  if (narrow.kind === "float") return wide.kind === "float" && wide.bytes > narrow.bytes;
  return wide.bytes > narrow.bytes && (wide.signed || !narrow.signed);
}

/** The tally, or why there is none. */
function measure(folder: TraceFolder, { from, to, result }: Conversion): Tally | string {
  if (alwaysFits(from.dtype, to.dtype)) return noLoss(elementCount(from.shape));
  const { dtype } = to;
  if (!isDtype(dtype)) return `The engine does not read ${dtype} tensors.`;
  if (!result && from.shape.length === 0 && isFloat(dtype) && dtypes[dtype].bytes < 4) {
    return "A kernel may keep a 0-d operand in float32.";
  }
  try {
    const before = valuesOf(folder.read(from));
    const after =
      result && sameShape(result.shape, from.shape)
        ? valuesOf(folder.read(result))
        : decode(dtype, encode(dtype, before));
    return tallyLoss(before, after, dtype);
  } catch (error) {
    if (error instanceof BytesMissing) return error.message;
    throw error;
  }
}

export function lossOf(folder: TraceFolder, ref: ConversionRef, everyTime: boolean): LossView {
  const conversion = conversionsOf(folder.trace.op(ref.op)).at(ref.position);
  if (!conversion) throw new Error("That op casts nothing.");
  const row = (everyTime && conversionsByRow(folder.trace).get(rowKey(conversion))) || [conversion];
  const isFree = alwaysFits(conversion.from.dtype, conversion.to.dtype);
  const sum = noLoss(0);
  let measured = 0;
  let missing: string | null = null;
  // Latest first: they are the likeliest to have been kept, and to have gone wrong.
  for (const each of row.toReversed()) {
    if (!isFree && (sum.elements >= MOST_ELEMENTS_COMPARED || measured >= MOST_CASTS_COMPARED)) {
      missing = "The earlier ones were not read.";
      break;
    }
    const tally = measure(folder, each);
    if (typeof tally === "string") {
      missing = tally;
      continue;
    }
    measured++;
    for (const key of ["elements", "changed", "overflowed", "flushed"] as const) {
      sum[key] += tally[key];
    }
    sum.largestError = Math.max(sum.largestError, tally.largestError);
  }
  const largestError = sum.largestError > 0 ? roundedText(sum.largestError) : null;
  return { ...sum, largestError, measured, count: row.length, missing };
}
