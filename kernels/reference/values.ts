import { type ComputeDtype, type Dtype, dtypes, isFloat } from "../dtype";
import { allocate, bytesOf, type Elements, encode, holdsBigInts } from "../elements";

/**
 * Zeroed room to compute values of this dtype in. Everything but the 64-bit integers is held as
 * float64, so that loops see few kinds of array and stay fast.
 */
export function workspace(dtype: Dtype, length: number): Elements {
  return allocate(holdsBigInts(dtype) ? dtype : "float64", length);
}

/** The same values in the kind of array that `workspace` makes. It may be the same array. */
export function widen(dtype: Dtype, values: Elements): Elements {
  if (holdsBigInts(dtype) || dtype === "float64") return values;
  return new Float64Array(values as ArrayLike<number>);
}

/** A workspace's values, rounded or wrapped to the dtype. */
export function store(dtype: Dtype, values: Elements): Uint8Array {
  if (holdsBigInts(dtype) || dtype === "float64") return bytesOf(values);
  if (isFloat(dtype) && dtypes[dtype].bytes < 4) return encode(dtype, values);
  const stored = allocate(dtype, values.length) as Float32Array;
  stored.set(values as Float64Array);
  return bytesOf(stored);
}

export function whole(dtype: ComputeDtype, value: number): number | bigint {
  return holdsBigInts(dtype) ? BigInt(value) : value;
}
