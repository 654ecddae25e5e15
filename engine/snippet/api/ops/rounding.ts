import { aten } from "../../runtime/dispatch";
import { isTensor } from "../../runtime/handles";
import { bind } from "../../runtime/options";
import {
  atenOut,
  binaryInPlace,
  kindOf,
  unary,
  unaryInPlace,
  withOut,
} from "../../runtime/signatures";
import type { Tensor } from "../tensor";
import type { Operand, OutOptions } from "../types";

/** The absolute value. */
export const abs = unary("abs");

/** `abs` in place. */
export const abs_ = unaryInPlace("abs");

/** -1, 0 or 1, by the sign of each element. */
export const sign = unary("sign");

/** `sign` in place. */
export const sign_ = unaryInPlace("sign");

/** `sign`, which it equals for real numbers. */
export const sgn = unary("sgn");

/** `sgn` in place. */
export const sgn_ = unaryInPlace("sgn");

/** True where the sign bit is set, as it is for -0. */
export const signbit = unary("signbit");

/** The size of `input` with the sign of `other`. */
export const copysign = (input: Tensor, other: Operand, options?: OutOptions): Tensor =>
  withOut(
    `copysign.${kindOf(other)}`,
    [input, other],
    options,
    isTensor(other) ? "out" : "Scalar_out",
  );

/** `copysign` in place. */
export const copysign_ = binaryInPlace("copysign");

/** Rounds downwards. */
export const floor = unary("floor");

/** `floor` in place. */
export const floor_ = unaryInPlace("floor");

/** Rounds upwards. */
export const ceil = unary("ceil");

/** `ceil` in place. */
export const ceil_ = unaryInPlace("ceil");

/** Rounds towards zero. */
export const trunc = unary("trunc");

/** `trunc` in place. */
export const trunc_ = unaryInPlace("trunc");

/** `input - trunc(input)`. */
export const frac = unary("frac");

/** `frac` in place. */
export const frac_ = unaryInPlace("frac");

/** Rounds to a whole number, or to `decimals` places. A tie goes to the even digit. */
export function round(input: Tensor, options?: { decimals?: number } & OutOptions): Tensor {
  const kwargs = bind<{ decimals?: number } & OutOptions>(
    "round",
    [options],
    [],
    ["decimals", "out"],
  );
  return atenOut(kwargs.decimals === undefined ? "round.default" : "round.decimals", [input], {
    ...kwargs,
  });
}

/** `round` in place. */
export function round_(input: Tensor, options?: { decimals?: number }): Tensor {
  const { decimals } = bind<{ decimals?: number }>("round_", [options], [], ["decimals"]);
  return aten(decimals === undefined ? "round_.default" : "round_.decimals", [input], { decimals });
}
