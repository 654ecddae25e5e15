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
  const notInfinite = input.abs().ne(Infinity);
  return input.eq(input).mul(notInfinite);
}

/** Whether the two have the same shape and the same elements. NaN equals nothing. */
export const equal = (input: Tensor, other: Tensor): boolean =>
  dispatch("aten.equal.default", [input, other]).scalar === true;

type CloseArguments = [
  rtol?: number | CloseOptions,
  atol?: number | CloseOptions,
  equalNan?: boolean | CloseOptions,
];

function tolerances(name: string, rest: CloseArguments): Required<CloseOptions> {
  const given = bind<CloseOptions>(name, rest, ["rtol", "atol", "equalNan"]);
  const { rtol = 1e-5, atol = 1e-8, equalNan = false } = given;
  if (rtol >= 0 && atol >= 0) return { rtol, atol, equalNan };
  throw new RangeError(`${name}: rtol and atol must be 0 or more.`);
}

/** True where `|input - other| <= atol + rtol * |other|`. */
export function isclose(input: Tensor, other: Tensor, ...rest: CloseArguments): Tensor {
  const { rtol, atol, equalNan } = tolerances("isclose", rest);
  requireAlike("isclose.default", { input, other });
  const close = eq(input, other);
  if (equalNan) close.bitwiseOr_(isnan(input).bitwiseAnd(isnan(other)));
  if (rtol === 0 && atol === 0) return close;
  const actual = input.dtype === "bool" ? to(input, defaultDtypes.float) : input;
  const expected = isFloat(other.dtype) ? other : to(other, defaultDtypes.float);
  const relative = aten("mul.Scalar", [expected, new FloatScalar(rtol)]).abs();
  const allowed = aten("add.Scalar", [relative, new FloatScalar(atol)]);
  const error = actual.sub(expected).abs();
  return close.bitwiseOr_(isfinite(error).bitwiseAnd_(error.le(allowed)));
}

/** Whether `isclose` holds for every element. */
export function allclose(input: Tensor, other: Tensor, ...rest: CloseArguments): boolean {
  const { rtol, atol, equalNan } = tolerances("allclose", rest);
  const args = [input, other, new FloatScalar(rtol), new FloatScalar(atol), equalNan];
  return dispatch("aten.allclose.default", args).scalar === true;
}

/** True where the element is among `testElements`. */
export const isin = (input: Tensor, testElements: Tensor, options?: { invert?: boolean }): Tensor =>
  aten(
    "isin.Tensor_Tensor",
    [input, testElements],
    bind<{ invert?: boolean }>("isin", [options], [], ["invert"]),
  );
