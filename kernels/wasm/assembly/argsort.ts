import { Dtype } from "./codes";

/** A 64-bit key, then the index that it came from. */
const RECORD: usize = 16;

/** An integer that orders as the value does, with NaN greatest and both zeros equal. */
function keyOf<T extends number>(value: T): i64 {
  if (isFloat<T>()) {
    if (isNaN(value)) return i64.MAX_VALUE;
    const magnitude = reinterpret<i64>(abs(<f64>value));
    return value < 0 ? -magnitude : magnitude;
  } else {
    return isSigned<T>() ? <i64>value : (<i64>value) ^ i64.MIN_VALUE;
  }
}

function merge(out: usize, left: usize, middle: usize, end: usize): void {
  let right = middle;
  for (; left < middle && right < end; out += RECORD) {
    const takesRight = load<i64>(right) < load<i64>(left);
    v128.store(out, v128.load(select<usize>(right, left, takesRight)));
    right += RECORD * <usize>takesRight;
    left += RECORD * <usize>!takesRight;
  }
  for (; left < middle; left += RECORD, out += RECORD) v128.store(out, v128.load(left));
  for (; right < end; right += RECORD, out += RECORD) v128.store(out, v128.load(right));
}

/** A merge sort between the records and as much room after them. Returns where they end up. */
function sortRecords(records: usize, bytes: usize): usize {
  let spare = records + bytes;
  for (let run = RECORD; run < bytes; run *= 2) {
    for (let start: usize = 0; start < bytes; start += 2 * run) {
      const middle = min(start + run, bytes);
      merge(spare + start, records + start, records + middle, records + min(middle + run, bytes));
    }
    const merged = spare;
    spare = records;
    records = merged;
  }
  return records;
}

function argsortAs<T extends number>(
  out: usize,
  source: usize,
  rows: usize,
  n: usize,
  descending: bool,
  scratch: usize,
): void {
  for (let row: usize = 0; row < rows; row++, out += n * 4, source += n * sizeof<T>()) {
    for (let i: usize = 0; i < n; i++) {
      const key = keyOf<T>(load<T>(source + i * sizeof<T>()));
      store<i64>(scratch + i * RECORD, descending ? ~key : key);
      store<u32>(scratch + i * RECORD, i, 8);
    }
    const sorted = sortRecords(scratch, n * RECORD);
    for (let i: usize = 0; i < n; i++) store<u32>(out + i * 4, load<u32>(sorted + i * RECORD, 8));
  }
}

/** The source is a dense [rows, n], and `scratch` holds 32 n bytes. */
export function argsort(
  dtype: Dtype,
  out: usize,
  source: usize,
  rows: usize,
  n: usize,
  descending: bool,
  scratch: usize,
): void {
  switch (dtype) {
    case Dtype.int32:
      return argsortAs<i32>(out, source, rows, n, descending, scratch);
    case Dtype.uint32:
      return argsortAs<u32>(out, source, rows, n, descending, scratch);
    case Dtype.int64:
      return argsortAs<i64>(out, source, rows, n, descending, scratch);
    case Dtype.uint64:
      return argsortAs<u64>(out, source, rows, n, descending, scratch);
    case Dtype.float32:
      return argsortAs<f32>(out, source, rows, n, descending, scratch);
    case Dtype.float64:
      return argsortAs<f64>(out, source, rows, n, descending, scratch);
    default:
      unreachable();
  }
}
