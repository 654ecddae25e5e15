import { Dtype, Fn } from "./codes";
import { combine, combineVectors } from "./vector";

/** Reductions halve their range until an accumulator takes at most this many terms in a row. */
const LEAF_TERMS: usize = 32;
/** Columns are taken in strips of this many bytes, so that their totals stay in the cache. */
const STRIP: usize = 2048;
/** A strip of totals for each level of halving. */
const partialTotals = memory.data(<i32>STRIP * 32, 16);

function reduceRow<T extends number>(fn: Fn, source: usize, bytes: usize): T {
  if (bytes > 64 * LEAF_TERMS) {
    const half = (bytes / 2) & ~63;
    return inline.always(
      combine<T>(fn, reduceRow<T>(fn, source, half), reduceRow<T>(fn, source + half, bytes - half)),
    );
  }
  const end = source + bytes;
  let total = load<T>(source);
  if (bytes < 64) {
    source += sizeof<T>();
  } else {
    let a = v128.load(source);
    let b = v128.load(source, 16);
    let c = v128.load(source, 32);
    let d = v128.load(source, 48);
    for (source += 64; end - source >= 64; source += 64) {
      a = inline.always(combineVectors<T>(fn, a, v128.load(source)));
      b = inline.always(combineVectors<T>(fn, b, v128.load(source, 16)));
      c = inline.always(combineVectors<T>(fn, c, v128.load(source, 32)));
      d = inline.always(combineVectors<T>(fn, d, v128.load(source, 48)));
    }
    a = inline.always(
      combineVectors<T>(fn, combineVectors<T>(fn, a, b), combineVectors<T>(fn, c, d)),
    );
    a = inline.always(combineVectors<T>(fn, a, v128.shuffle<u64>(a, a, 1, 0)));
    total = v128.extract_lane<T>(a, 0);
    if (sizeof<T>() == 4) total = inline.always(combine<T>(fn, total, v128.extract_lane<T>(a, 1)));
  }
  for (; source < end; source += sizeof<T>())
    total = inline.always(combine<T>(fn, total, load<T>(source)));
  return total;
}

function combineInto<T>(fn: Fn, totals: usize, source: usize, bytes: usize): void {
  for (let i: usize = 0; i < bytes; i += 16) {
    v128.store(
      totals + i,
      inline.always(combineVectors<T>(fn, v128.load(totals + i), v128.load(source + i))),
    );
  }
}

/** Leaves the totals of `n` rows in `totals`, and uses the strips after it for deeper levels. */
function reduceStrip<T>(
  fn: Fn,
  totals: usize,
  source: usize,
  n: usize,
  stride: usize,
  bytes: usize,
): void {
  if (n > LEAF_TERMS) {
    const half = n / 2;
    reduceStrip<T>(fn, totals, source, half, stride, bytes);
    reduceStrip<T>(fn, totals + STRIP, source + half * stride, n - half, stride, bytes);
    combineInto<T>(fn, totals, totals + STRIP, bytes);
    return;
  }
  for (let i: usize = 0; i < bytes; i += 16) v128.store(totals + i, v128.load(source + i));
  for (let row: usize = 1; row < n; row++) combineInto<T>(fn, totals, source + row * stride, bytes);
}

/** Zero is added to each sum, so that negative zeros sum to +0 as they do in PyTorch. */
function reduceAs<T extends number>(
  fn: Fn,
  out: usize,
  source: usize,
  outer: usize,
  n: usize,
  inner: usize,
): void {
  const stride = inner * sizeof<T>();
  for (let o: usize = 0; o < outer; o++, out += stride, source += n * stride) {
    if (inner == 1) {
      const total = reduceRow<T>(fn, source, n * stride);
      store<T>(out, fn == Fn.add ? total + 0 : total);
      continue;
    }
    for (let start: usize = 0; start < stride; start += STRIP) {
      const bytes = min(STRIP, stride - start);
      reduceStrip<T>(fn, partialTotals, source + start, n, stride, bytes);
      for (let i: usize = 0; i < bytes; i += 16) {
        const totals = v128.load(partialTotals + i);
        v128.store(out + start + i, fn == Fn.add ? v128.add<T>(totals, i32x4.splat(0)) : totals);
      }
    }
  }
}

/** Adds to a float64 sum whose lost low part is kept in the eight bytes after it. */
function addCompensated(total: usize, value: f64): f64 {
  const before = load<f64>(total);
  const sum = before + value;
  const absorbed = sum - before;
  const error = load<f64>(total, 8) + (before - (sum - absorbed) + (value - absorbed));
  store<f64>(total, sum);
  store<f64>(total, error, 8);
  return isFinite(error) ? sum + error : sum;
}

function scanStrip<T extends number>(
  fn: Fn,
  out: usize,
  source: usize,
  n: usize,
  stride: usize,
  bytes: usize,
): void {
  const compensates = isFloat<T>() && fn == Fn.add;
  if (compensates) memory.fill(partialTotals, 0, (bytes / sizeof<T>()) * 16);
  for (let row: usize = 0; row < n; row++, out += stride, source += stride) {
    for (let i: usize = 0; i < bytes; i += sizeof<T>()) {
      let value = load<T>(source + i);
      if (compensates)
        value = <T>(
          inline.always(addCompensated(partialTotals + (i / sizeof<T>()) * 16, <f64>value))
        );
      else if (row > 0) value = inline.always(combine<T>(fn, load<T>(out + i - stride), value));
      store<T>(out + i, value);
    }
  }
}

function scanAs<T extends number>(
  fn: Fn,
  out: usize,
  source: usize,
  outer: usize,
  n: usize,
  inner: usize,
): void {
  const stride = inner * sizeof<T>();
  for (let o: usize = 0; o < outer; o++, out += n * stride, source += n * stride) {
    for (let start: usize = 0; start < stride; start += STRIP) {
      scanStrip<T>(fn, out + start, source + start, n, stride, min(STRIP, stride - start));
    }
  }
}

/** The source is a dense [outer, n, inner], with n at least 1. */
export function reduce(
  fn: Fn,
  dtype: Dtype,
  out: usize,
  source: usize,
  outer: usize,
  n: usize,
  inner: usize,
): void {
  switch (dtype) {
    case Dtype.int32:
      return reduceAs<i32>(fn, out, source, outer, n, inner);
    case Dtype.uint32:
      return reduceAs<u32>(fn, out, source, outer, n, inner);
    case Dtype.int64:
      return reduceAs<i64>(fn, out, source, outer, n, inner);
    case Dtype.uint64:
      return reduceAs<u64>(fn, out, source, outer, n, inner);
    case Dtype.float32:
      return reduceAs<f32>(fn, out, source, outer, n, inner);
    case Dtype.float64:
      return reduceAs<f64>(fn, out, source, outer, n, inner);
    default:
      unreachable();
  }
}

/** The source is a dense [outer, n, inner]. */
export function scan(
  fn: Fn,
  dtype: Dtype,
  out: usize,
  source: usize,
  outer: usize,
  n: usize,
  inner: usize,
): void {
  switch (dtype) {
    case Dtype.int32:
      return scanAs<i32>(fn, out, source, outer, n, inner);
    case Dtype.uint32:
      return scanAs<u32>(fn, out, source, outer, n, inner);
    case Dtype.int64:
      return scanAs<i64>(fn, out, source, outer, n, inner);
    case Dtype.uint64:
      return scanAs<u64>(fn, out, source, outer, n, inner);
    case Dtype.float32:
      return scanAs<f32>(fn, out, source, outer, n, inner);
    case Dtype.float64:
      return scanAs<f64>(fn, out, source, outer, n, inner);
    default:
      unreachable();
  }
}
