import { Dtype, Fn } from "./codes";
import { combine } from "./vector";

/** A transposing copy goes in strips of this many columns, so that it reuses their cache lines. */
const STRIP_COLUMNS: usize = 32;
/** For fewer bytes, a loop beats the call behind `memory.copy`. */
const BULK_BYTES: usize = 128;

export function iota(out: usize, n: usize): void {
  for (let i: usize = 0; i < n; i++) store<u32>(out + i * 4, i);
}

function copyAs<T>(
  rows: usize,
  n: usize,
  out: usize,
  outRow: isize,
  outStep: isize,
  source: usize,
  sourceRow: isize,
  sourceStep: isize,
): void {
  const size = <isize>sizeof<T>();
  const isBulk = outStep == size && sourceStep == size && n * size >= BULK_BYTES;
  const transposes = sourceStep != size && abs(sourceStep) > abs(sourceRow);
  const strip = transposes ? STRIP_COLUMNS : n;
  for (let column: usize = 0; column < n; column += strip) {
    const count = min(strip, n - column);
    for (let row: usize = 0; row < rows; row++) {
      let to = out + row * outRow + column * outStep;
      let from = source + row * sourceRow + column * sourceStep;
      if (isBulk) {
        memory.copy(to, from, count * size);
        continue;
      }
      for (let i: usize = 0; i < count; i++, to += outStep, from += sourceStep)
        store<T>(to, load<T>(from));
    }
  }
}

/** Copies [rows, n] items of `size` bytes, and writes nothing beyond them. */
export function copy(
  size: usize,
  rows: usize,
  n: usize,
  out: usize,
  outRow: isize,
  outStep: isize,
  source: usize,
  sourceRow: isize,
  sourceStep: isize,
): void {
  if (size == 1) copyAs<u8>(rows, n, out, outRow, outStep, source, sourceRow, sourceStep);
  else if (size == 2) copyAs<u16>(rows, n, out, outRow, outStep, source, sourceRow, sourceStep);
  else if (size == 4) copyAs<u32>(rows, n, out, outRow, outStep, source, sourceRow, sourceStep);
  else copyAs<u64>(rows, n, out, outRow, outStep, source, sourceRow, sourceStep);
}

function gatherAs<T extends number>(
  out: usize,
  index: usize,
  n: usize,
  source: usize,
  step: isize,
  length: usize,
): void {
  for (let i: usize = 0; i < n; i++) {
    const at = load<i32>(index + i * 4);
    store<T>(
      out + i * sizeof<T>(),
      at >= 0 && <usize>at < length ? load<T>(source + at * step) : 0,
    );
  }
}

/** `index` is dense, and the source has `length` items of `size` bytes. */
export function gather(
  size: usize,
  out: usize,
  index: usize,
  n: usize,
  source: usize,
  step: isize,
  length: usize,
): void {
  if (size == 1) gatherAs<u8>(out, index, n, source, step, length);
  else if (size == 4) gatherAs<u32>(out, index, n, source, step, length);
  else gatherAs<u64>(out, index, n, source, step, length);
}

function scatterAs<T extends number>(
  fn: Fn,
  out: usize,
  length: usize,
  index: usize,
  updates: usize,
  n: usize,
): void {
  for (let i: usize = 0; i < n; i++) {
    const at = load<i32>(index + i * 4);
    if (at < 0 || <usize>at >= length) continue;
    const target = out + <usize>at * sizeof<T>();
    const update = load<T>(updates + i * sizeof<T>());
    store<T>(
      target,
      fn == Fn.assign ? update : inline.always(combine<T>(fn, load<T>(target), update)),
    );
  }
}

/** Combines `n` dense updates, in order, into the `length` elements at `out`. */
export function scatter(
  fn: Fn,
  dtype: Dtype,
  out: usize,
  length: usize,
  index: usize,
  updates: usize,
  n: usize,
): void {
  switch (dtype) {
    case Dtype.bool:
      return scatterAs<u8>(fn, out, length, index, updates, n);
    case Dtype.int32:
      return scatterAs<i32>(fn, out, length, index, updates, n);
    case Dtype.uint32:
      return scatterAs<u32>(fn, out, length, index, updates, n);
    case Dtype.int64:
      return scatterAs<i64>(fn, out, length, index, updates, n);
    case Dtype.uint64:
      return scatterAs<u64>(fn, out, length, index, updates, n);
    case Dtype.float32:
      return scatterAs<f32>(fn, out, length, index, updates, n);
    case Dtype.float64:
      return scatterAs<f64>(fn, out, length, index, updates, n);
    default:
      unreachable();
  }
}
