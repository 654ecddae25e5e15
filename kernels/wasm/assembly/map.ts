import { Dtype, Fn } from "./codes";
import { applyToFloats, applyToIntegers } from "./scalar";
import { applyToVectors, testVectors } from "./vector";

// Along a row an operand either moves one element at a time (`moves` is 1) or stands still (0).

const splats = memory.data(48, 16);

/** Where to load an operand's vectors from: one that stands still is spread over a vector first. */
function vectorSource<T>(address: usize, moves: usize, slot: usize): usize {
  if (moves) return address;
  v128.store(splats + 16 * slot, v128.load_splat<T>(address));
  return splats + 16 * slot;
}

function vectorRow<T>(
  fn: Fn,
  out: usize,
  n: usize,
  a: usize,
  aMoves: usize,
  b: usize,
  bMoves: usize,
): void {
  for (const end = out + n * sizeof<T>(); out < end; out += 16) {
    v128.store(out, inline.always(applyToVectors<T>(fn, v128.load(a), v128.load(b))));
    a += 16 * aMoves;
    b += 16 * bMoves;
  }
}

function testRow<T>(
  fn: Fn,
  out: usize,
  n: usize,
  a: usize,
  aMoves: usize,
  b: usize,
  bMoves: usize,
): void {
  const lanes: usize = sizeof<T>() == 8 ? 2 : 4;
  // The first byte of each of the first four lanes.
  const laneStarts = i32x4.splat(0x03020100 * <i32>sizeof<T>());
  for (const end = out + n; out < end; out += lanes) {
    const mask = i8x16.swizzle(
      inline.always(testVectors<T>(fn, v128.load(a), v128.load(b))),
      laneStarts,
    );
    store<u32>(out, i32x4.extract_lane(mask, 0) & 0x01010101);
    a += lanes * sizeof<T>() * aMoves;
    b += lanes * sizeof<T>() * bMoves;
  }
}

function scalarRow<T extends number>(
  fn: Fn,
  out: usize,
  n: usize,
  a: usize,
  aMoves: usize,
  b: usize,
  bMoves: usize,
): void {
  for (const end = out + n * sizeof<T>(); out < end; out += sizeof<T>()) {
    if (isFloat<T>()) store<T>(out, <T>applyToFloats(fn, load<T>(a), load<T>(b)));
    else store<T>(out, inline.always(applyToIntegers<T>(fn, load<T>(a), load<T>(b))));
    a += sizeof<T>() * aMoves;
    b += sizeof<T>() * bMoves;
  }
}

function selectRow<T>(
  out: usize,
  n: usize,
  flags: usize,
  flagsMove: usize,
  a: usize,
  aMoves: usize,
  b: usize,
  bMoves: usize,
): void {
  for (const end = out + n * sizeof<T>(); out < end; out += 16) {
    let isFalse = i8x16.eq(v128.load(flags), i8x16.splat(0));
    if (sizeof<T>() >= 4) isFalse = i32x4.extend_low_i16x8_s(i16x8.extend_low_i8x16_s(isFalse));
    if (sizeof<T>() == 8) isFalse = i64x2.extend_low_i32x4_s(isFalse);
    v128.store(out, v128.bitselect(v128.load(b), v128.load(a), isFalse));
    flags += (16 / sizeof<T>()) * flagsMove;
    a += 16 * aMoves;
    b += 16 * bMoves;
  }
}

/** The host describes up to three operands here before each call. */
@unmanaged
class Operand {
  start: usize;
  rowStride: usize;
  moves: usize;
}

function mapRows<T extends number>(
  fn: Fn,
  out: usize,
  rows: usize,
  n: usize,
  operands: usize,
): void {
  const first = changetype<Operand>(operands);
  const second = changetype<Operand>(operands + offsetof<Operand>());
  const third = changetype<Operand>(operands + 2 * offsetof<Operand>());
  const hasVectorForm =
    fn < Fn.div || (isFloat<T>() && (fn == Fn.div || (fn == Fn.exp && sizeof<T>() == 4)));
  const outStride = fn <= Fn.signbit ? n : n * sizeof<T>();
  for (let row: usize = 0; row < rows; row++, out += outStride) {
    const start = first.start + row * first.rowStride;
    const b = vectorSource<T>(second.start + row * second.rowStride, second.moves, 1);
    if (fn == Fn.select) {
      const flags = vectorSource<u8>(start, first.moves, 0);
      const c = vectorSource<T>(third.start + row * third.rowStride, third.moves, 2);
      selectRow<T>(out, n, flags, first.moves, b, second.moves, c, third.moves);
      continue;
    }
    const a = vectorSource<T>(start, first.moves, 0);
    if (fn <= Fn.signbit) testRow<T>(fn, out, n, a, first.moves, b, second.moves);
    else if (hasVectorForm) vectorRow<T>(fn, out, n, a, first.moves, b, second.moves);
    else scalarRow<T>(fn, out, n, a, first.moves, b, second.moves);
  }
}

/** Writes `rows` dense rows of `n` results. `dtype` is that of the last operand. */
export function map(
  fn: Fn,
  dtype: Dtype,
  out: usize,
  rows: usize,
  n: usize,
  operands: usize,
): void {
  switch (dtype) {
    case Dtype.bool:
      return mapRows<u8>(fn, out, rows, n, operands);
    case Dtype.int32:
      return mapRows<i32>(fn, out, rows, n, operands);
    case Dtype.uint32:
      return mapRows<u32>(fn, out, rows, n, operands);
    case Dtype.int64:
      return mapRows<i64>(fn, out, rows, n, operands);
    case Dtype.uint64:
      return mapRows<u64>(fn, out, rows, n, operands);
    case Dtype.float32:
      return mapRows<f32>(fn, out, rows, n, operands);
    case Dtype.float64:
      return mapRows<f64>(fn, out, rows, n, operands);
    default:
      unreachable();
  }
}
