/** Elementwise functions of one tensor. */
import { type Dtype, isFloat } from "../../../kernels/dtype";
import { inverseErf } from "../lowering/inverse-erf";
import { floatFormats } from "../../../kernels/float-format";
import { floatFunctions, type View } from "../../../kernels/primitives";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { sigmoidOf } from "../lowering/formulas";
import { floatSelf, refuseBool } from "../lowering/operands";
import { float, int, optional, tensor } from "../parameters";
import { type Defaults, floatResultType, selfDtype } from "../promotion";
import type { Tensor } from "../tensor";

type Formula = (x: View, p: Builder) => View;
type DtypeRule = (args: { self: Tensor }, defaults: Defaults) => Dtype;

const asFloat: DtypeRule = ({ self }, defaults) => floatResultType([self], defaults);
const asNumber: DtypeRule = ({ self }) => refuseBool(self.dtype);

function defineFunction(name: string, dtype: DtypeRule, formula: Formula) {
  return defineOp({
    name: `aten.${name}.default`,
    inPlace: true,
    out: [`aten.${name}.out`],
    args: { self: tensor },
    dtype,
    lower: ({ self }, p) => formula(p.promote(self, p.dtype), p),
  });
}

const roundings = ["floor", "ceil", "trunc", "round"];

export const primitiveFunctions = floatFunctions.map((name) =>
  roundings.includes(name)
    ? defineFunction(name, asNumber, (x, p) => (isFloat(p.dtype) ? p[name](x) : x))
    : defineFunction(name, asFloat, (x, p) => p[name](x)),
);

export const abs = defineFunction("abs", selfDtype, (x, p) => p.abs(x));

export const signs = ["sign", "sgn"].map((name) =>
  defineFunction(name, selfDtype, (x, p) => p.sub(p.gt(x, 0), p.lt(x, 0))),
);

export const frac = defineFunction("frac", floatSelf, (x, p) => p.sub(x, p.trunc(x)));
export const reciprocal = defineFunction("reciprocal", asFloat, (x, p) => p.div(1, x));
export const rsqrt = defineFunction("rsqrt", asFloat, (x, p) => p.div(1, p.sqrt(x)));
export const sigmoid = defineFunction("sigmoid", asFloat, sigmoidOf);
export const rad2deg = defineFunction("rad2deg", asFloat, (x, p) => p.mul(x, 180 / Math.PI));
export const deg2rad = defineFunction("deg2rad", asFloat, (x, p) => p.mul(x, Math.PI / 180));

export const sinc = defineFunction("sinc", asFloat, (x, p) => {
  const angle = p.mul(x, Math.PI);
  return p.where(p.eq(x, 0), 1, p.div(p.sin(angle), angle));
});

export const erfinv = defineFunction("erfinv", asFloat, inverseErf);

export const logit = defineOp({
  name: "aten.logit.default",
  inPlace: true,
  out: ["aten.logit.out"],
  args: { self: tensor, eps: optional(float) },
  dtype: asFloat,
  lower({ self, eps }, p) {
    let x = p.promote(self, p.dtype);
    if (eps !== null && eps >= 0) {
      x = p.where(p.lt(x, eps), eps, p.minimum(x, p.toFloat(1 - eps)));
    }
    return p.log(p.div(x, p.sub(1, x)));
  },
});

export const roundToDecimals = defineOp({
  name: "aten.round.decimals",
  inPlace: true,
  out: ["aten.round.decimals_out"],
  args: { self: tensor, decimals: int },
  dtype: (args) => (args.decimals === 0 ? refuseBool(args.self.dtype) : floatSelf(args)),
  lower({ self, decimals }, p) {
    if (!isFloat(p.dtype)) return self;
    const scale = p.toFloat(10 ** Math.abs(decimals));
    if (decimals < 0) return p.mul(p.round(p.div(self, scale)), scale);
    return p.div(p.round(p.mul(self, scale)), scale);
  },
});

export const nanToNum = defineOp({
  name: "aten.nan_to_num.default",
  inPlace: true,
  out: ["aten.nan_to_num.out"],
  args: { self: tensor, nan: optional(float), posinf: optional(float), neginf: optional(float) },
  dtype: selfDtype,
  lower({ self, nan, posinf, neginf }, p) {
    if (!isFloat(self.dtype)) return self;
    const { max } = floatFormats[self.dtype];
    const notAbove = p.where(p.eq(self, Infinity), p.toFloat(posinf ?? max), self);
    const notBelow = p.where(p.eq(self, -Infinity), p.toFloat(neginf ?? -max), notAbove);
    return p.where(p.isnan(self), p.toFloat(nan ?? 0), notBelow);
  },
});
