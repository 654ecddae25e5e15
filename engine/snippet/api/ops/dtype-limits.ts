import { type FloatDtype, integerRange, isDtype, isFloat } from "../../../../kernels/dtype";
import { defaultDtypes } from "../../runtime/default-dtypes";
import { shown } from "../../runtime/handles";
import type { Dtype } from "../types";

const floatLimits: Record<FloatDtype, { eps: number; max: number; tiny: number }> = {
  float8_e4m3fn: { eps: 2 ** -3, max: 448, tiny: 2 ** -6 },
  float8_e5m2: { eps: 2 ** -2, max: 57344, tiny: 2 ** -14 },
  float16: { eps: 2 ** -10, max: 65504, tiny: 2 ** -14 },
  bfloat16: { eps: 2 ** -7, max: (2 - 2 ** -7) * 2 ** 127, tiny: 2 ** -126 },
  float32: { eps: 2 ** -23, max: (2 - 2 ** -23) * 2 ** 127, tiny: 2 ** -126 },
  float64: { eps: Number.EPSILON, max: Number.MAX_VALUE, tiny: 2 ** -1022 },
};

/** A float dtype's finite range, its step above 1 (`eps`) and its least normal number (`tiny`). */
export function finfo(dtype: Dtype = defaultDtypes.float): {
  min: number;
  max: number;
  eps: number;
  tiny: number;
} {
  if (isFloat(dtype)) return { min: -floatLimits[dtype].max, ...floatLimits[dtype] };
  throw new TypeError(`finfo takes a float dtype, not ${shown(dtype)}. For integers, use iinfo.`);
}

/** An integer dtype's range. */
export function iinfo(dtype: Dtype): { min: bigint; max: bigint } {
  if (isDtype(dtype) && dtype.includes("int")) return integerRange(dtype);
  throw new TypeError(`iinfo takes an integer dtype, not ${shown(dtype)}. For floats, use finfo.`);
}
