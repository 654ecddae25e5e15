import { isFloat } from "../../../../kernels/dtype";
import { defaultDtypes } from "../../runtime/default-dtypes";
import { aten, dispatch } from "../../runtime/dispatch";
import { FloatScalar, handleOf } from "../../runtime/handles";
import { bind } from "../../runtime/options";
import { requireAlike } from "../../runtime/refusal";
import { binary, binaryInPlace, unary } from "../../runtime/signatures";
import { to } from "../conversions";
import type { Tensor } from "../tensor";
import type { CloseOptions } from "../types";

/** `input == other` for each element, as a bool tensor. */
export const eq = binary("eq");

/** `eq` in place. */
export const eq_ = binaryInPlace("eq");

/** `input != other` for each element, as a bool tensor. */
export const ne = binary("ne");

/** `ne` in place. */
export const ne_ = binaryInPlace("ne");

/** `input < other` for each element, as a bool tensor. */
export const lt = binary("lt");

/** `lt` in place. */
export const lt_ = binaryInPlace("lt");

/** `input <= other` for each element, as a bool tensor. */
export const le = binary("le");

/** `le` in place. */
export const le_ = binaryInPlace("le");

/** `input > other` for each element, as a bool tensor. */
export const gt = binary("gt");

/** `gt` in place. */
export const gt_ = binaryInPlace("gt");

/** `input >= other` for each element, as a bool tensor. */
export const ge = binary("ge");

/** `ge` in place. */
export const ge_ = binaryInPlace("ge");

/** True where the element is Infinity. */
export const isposinf = unary("isposinf");

/** True where the element is -Infinity. */
export const isneginf = unary("isneginf");

/** True where the element is NaN. */
export const isnan = (input: Tensor): Tensor => aten("isnan.default", [input]);

/** True where the element is Infinity or -Infinity. */
export const isinf = (input: Tensor): Tensor => aten("isinf.default", [input]);

/** True where the element is neither NaN nor infinite. */
export function isfinite(input: Tensor): Tensor {
  if (!isFloat(handleOf(input).dtype)) return aten("ones_like.default", [input], { dtype: "bool" });
  return input.eq(input).mul(input.abs().ne(Infinity));
}

/** Whether the two have the same shape and the same elements. NaN equals nothing. */
export const equal = (input: Tensor, other: Tensor): boolean =>
  dispatch("aten.equal.default", [input, other]).scalar === true;

type CloseArguments = [
  rtol?: number | CloseOptions,
  atol?: number | CloseOptions,
  equalNan?: boolean | CloseOptions,
];

/** True where `|input - other| <= atol + rtol * |other|`. */
export function isclose(input: Tensor, other: Tensor, ...rest: CloseArguments): Tensor {
  const given = bind<CloseOptions>("isclose", rest, ["rtol", "atol", "equalNan"]);
  const { rtol = 1e-5, atol = 1e-8 } = given;
  if (!(rtol >= 0 && atol >= 0)) throw new RangeError("isclose: rtol and atol must be 0 or more.");
  requireAlike("isclose.default", { input, other });
  const close = eq(input, other);
  if (given.equalNan) close.bitwiseOr_(isnan(input).bitwiseAnd(isnan(other)));
  if (rtol === 0 && atol === 0) return close;
  const [actual, expected] = [input, other].map((side) =>
    isFloat(side.dtype) ? side : to(side, defaultDtypes.float),
  );
  const allowed = expected.mul(new FloatScalar(rtol)).abs().add(new FloatScalar(atol));
  const error = actual.sub(expected).abs();
  return close.bitwiseOr_(isfinite(error).bitwiseAnd_(error.le(allowed)));
}

/** Whether `isclose` holds for every element. */
export const allclose = (input: Tensor, other: Tensor, ...rest: CloseArguments): boolean =>
  isclose(input, other, ...rest)
    .all()
    .item() === 1;
