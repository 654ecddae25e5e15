/** Each element of the result is chosen from among the operands. */
import { aten } from "../../runtime/dispatch";
import { isTensor } from "../../runtime/handles";
import { bind } from "../../runtime/options";
import { atenOut, kindOf, ofTwoTensors, withOut } from "../../runtime/signatures";
import type { Tensor } from "../tensor";
import type { ClampOptions, NanToNumOptions, Operand, OutOptions } from "../types";

type ClampArguments<Options> = [
  min?: Operand | null | Options,
  max?: Operand | null | Options,
  options?: Options,
];

function clamped(op: string, input: Tensor, { min, max, out }: ClampOptions & OutOptions): Tensor {
  const overload = isTensor(min) || isTensor(max) ? "Tensor" : "default";
  return atenOut(`${op}.${overload}`, [input, min, max], { out });
}

function bounded(op: string, input: Tensor, bound: Operand, options?: OutOptions): Tensor {
  return withOut(`${op}.${isTensor(bound) ? "Tensor" : "default"}`, [input, bound], options);
}

/** The greater of each pair. NaN wins. */
export const maximum = ofTwoTensors("maximum");

/** The lesser of each pair. NaN wins. */
export const minimum = ofTwoTensors("minimum");

/** The greater of each pair. NaN loses. */
export const fmax = ofTwoTensors("fmax");

/** The lesser of each pair. NaN loses. */
export const fmin = ofTwoTensors("fmin");

/** Each element, kept between `min` and `max`. One of them may be left out. */
export const clamp = (input: Tensor, ...rest: ClampArguments<ClampOptions & OutOptions>): Tensor =>
  clamped("clamp", input, bind("clamp", rest, ["min", "max"], ["out"]));

/** `clamp` in place. */
export const clamp_ = (input: Tensor, ...rest: ClampArguments<ClampOptions>): Tensor =>
  clamped("clamp_", input, bind("clamp_", rest, ["min", "max"]));

/** Another name for `clamp`. */
export const clip = clamp;

/** Another name for `clamp_`. */
export const clip_ = clamp_;

/** Each element, or `min` where that is greater. */
export const clampMin = (input: Tensor, min: Operand, options?: OutOptions): Tensor =>
  bounded("clamp_min", input, min, options);

/** `clampMin` in place. */
export const clampMin_ = (input: Tensor, min: Operand): Tensor => bounded("clamp_min_", input, min);

/** Each element, or `max` where that is less. */
export const clampMax = (input: Tensor, max: Operand, options?: OutOptions): Tensor =>
  bounded("clamp_max", input, max, options);

/** `clampMax` in place. */
export const clampMax_ = (input: Tensor, max: Operand): Tensor => bounded("clamp_max_", input, max);

/** `value` where the bool `mask` is true, and `input` elsewhere. */
export const maskedFill = (input: Tensor, mask: Tensor, value: Operand): Tensor =>
  aten(`masked_fill.${kindOf(value)}`, [input, mask, value]);

/** `maskedFill` in place. */
export const maskedFill_ = (input: Tensor, mask: Tensor, value: Operand): Tensor =>
  aten(`masked_fill_.${kindOf(value)}`, [input, mask, value]);

type NanArguments<Options> = [
  nan?: number | Options,
  posinf?: number | Options,
  neginf?: number | Options,
  options?: Options,
];

function finite(op: string, input: Tensor, given: NanToNumOptions & OutOptions): Tensor {
  return atenOut(`${op}.default`, [input, given.nan, given.posinf, given.neginf], {
    out: given.out,
  });
}

/** Replaces NaN and the infinities with finite numbers. */
export const nanToNum = (
  input: Tensor,
  ...rest: NanArguments<NanToNumOptions & OutOptions>
): Tensor =>
  finite("nan_to_num", input, bind("nanToNum", rest, ["nan", "posinf", "neginf"], ["out"]));

/** `nanToNum` in place. */
export const nanToNum_ = (input: Tensor, ...rest: NanArguments<NanToNumOptions>): Tensor =>
  finite("nan_to_num_", input, bind("nanToNum_", rest, ["nan", "posinf", "neginf"]));

/** 0 where `input` is negative, 1 where it is positive, and `other` where it is 0. */
export const heaviside = ofTwoTensors("heaviside");
