/** How PyTorch's CPU kernels turn MT19937's words into floats. */
import { floatFormats, roundToFormat } from "../float-format";
import type { FloatDtype } from "../dtype";
import type { Mt19937 } from "./mt19937";

/** Normals are made in groups: eight radii, then eight angles. */
export const NORMAL_GROUP = 16;

function unitSingle(twister: Mt19937): number {
  return (twister.nextWord() & 0xffffff) * 2 ** -24;
}

function unitDouble(twister: Mt19937): number {
  const high = twister.nextWord() & 0x1fffff;
  return (high * 2 ** 32 + twister.nextWord()) * 2 ** -53;
}

/** Every dtype but float64 is drawn and transformed in float32. */
function precisionOf(dtype: FloatDtype) {
  if (dtype === "float64") {
    return { unit: unitDouble, round: (value: number) => value, Values: Float64Array };
  }
  return { unit: unitSingle, round: Math.fround, Values: Float32Array };
}

export type Floats = Float32Array | Float64Array;

/** In [from, to): a value that rounds up to `to` becomes `from`. */
export function uniforms(
  twister: Mt19937,
  count: number,
  dtype: FloatDtype,
  { from, to }: { from: number; to: number },
): Floats {
  const { unit, round, Values } = precisionOf(dtype);
  const format = floatFormats[dtype];
  const isNarrow = dtype !== "float32" && dtype !== "float64";
  const stored = isNarrow ? (value: number) => roundToFormat(format, round(value)) : round;
  const start = round(from);
  const range = round(round(to) - start);
  const [least, end] = [stored(from), stored(to)];
  const values = new Values(count);
  for (let i = 0; i < count; i++) {
    // One rounding, as in the fused multiply-add of PyTorch's AVX2 build.
    const value = stored(unit(twister) * range + start);
    values[i] = value === end ? least : value;
  }
  return values;
}

/** Standard normals for a contiguous tensor of at least one group. */
export function groupedNormals(twister: Mt19937, count: number, dtype: FloatDtype): Floats {
  const { unit, round, Values } = precisionOf(dtype);
  const values = new Values(count);
  const half = NORMAL_GROUP / 2;
  const turn = round(2 * Math.PI);

  function fillGroup(start: number): void {
    for (let i = start; i < start + NORMAL_GROUP; i++) values[i] = unit(twister);
    for (let i = start; i < start + half; i++) {
      const radius = round(Math.sqrt(-2 * round(Math.log(1 - values[i]))));
      const angle = round(turn * values[i + half]);
      values[i] = radius * round(Math.cos(angle));
      values[i + half] = radius * round(Math.sin(angle));
    }
  }

  const leftOver = count % NORMAL_GROUP;
  for (let start = 0; start < count - leftOver; start += NORMAL_GROUP) fillGroup(start);
  if (leftOver === 0) return values;
  // The wide dtypes draw for the partial group and discard that. All then redo the last sixteen.
  const discarded = dtype === "float32" || dtype === "float64" ? leftOver : 0;
  for (let i = 0; i < discarded; i++) unit(twister);
  fillGroup(count - NORMAL_GROUP);
  return values;
}

/** Two standard normals, as small and strided tensors get them: in float64 whatever the dtype. */
export function normalPair(twister: Mt19937): [number, number] {
  const angle = 2 * Math.PI * unitDouble(twister);
  const radius = Math.sqrt(-2 * Math.log1p(-unitDouble(twister)));
  return [radius * Math.cos(angle), radius * Math.sin(angle)];
}
