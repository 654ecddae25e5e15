import { elementCount, sameShape } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { isFinite, isInfinite } from "../lowering/formulas";
import { roundedPair } from "../lowering/operands";
import { bool, float, ignored, operand, tensor, withDefault } from "../parameters";
import { sharedDtype } from "../promotion";

export const comparisons = (["eq", "ne", "lt", "le", "gt", "ge"] as const).map((name) =>
  defineOp({
    name: `aten.${name}.Tensor`,
    aliases: [`aten.${name}.Scalar`],
    inPlace: true,
    out: [`aten.${name}.Tensor_out`, `aten.${name}.Scalar_out`],
    args: { self: tensor, other: operand },
    dtype: () => "bool",
    lower: ({ self, other }, p) => p[name](...roundedPair({ self, other }, p)),
  }),
);

export const equal = defineOp({
  name: "aten.equal.default",
  returns: "scalar",
  args: { self: tensor, other: tensor },
  dtype: () => "bool",
  lower({ self, other }, p) {
    if (!sameShape(self.shape, other.shape)) return p.cast(false, "bool");
    const differences = p.sum(p.ne(...roundedPair({ self, other }, p)));
    return p.reshape(p.eq(differences, 0), []);
  },
});

export const allclose = defineOp({
  name: "aten.allclose.default",
  returns: "scalar",
  args: {
    self: tensor,
    other: tensor,
    rtol: withDefault(float, 1e-5),
    atol: withDefault(float, 1e-8),
    equal_nan: withDefault(bool, false),
  },
  dtype({ self, other }) {
    sharedDtype({ self, other });
    return "bool";
  },
  lower({ self, other, rtol, atol, equal_nan }, p) {
    if (rtol < 0 || atol < 0) throw new Misuse("rtol and atol must be 0 or more");
    const error = p.abs(p.sub(p.toFloat(self), p.toFloat(other)));
    const allowed = p.add(p.abs(p.mul(p.toFloat(other), p.toFloat(rtol))), p.toFloat(atol));
    const near = p.or(p.eq(self, other), p.and(isFinite(error, p), p.le(error, allowed)));
    const close = equal_nan ? p.or(near, p.and(p.isnan(self), p.isnan(other))) : near;
    return p.reshape(p.eq(p.sum(p.not(close)), 0), []);
  },
});

export const isNonzero = defineOp({
  name: "aten.is_nonzero.default",
  returns: "scalar",
  args: { self: tensor },
  dtype: () => "bool",
  lower({ self }, p) {
    const count = elementCount(self.shape);
    if (count === 1) return p.reshape(p.cast(self, "bool"), []);
    throw new Misuse(`a tensor of ${count} elements is neither true nor false: use any() or all()`);
  },
});

const tests: Record<string, (x: View, p: Builder) => View> = {
  isnan: (x, p) => p.isnan(x),
  isinf: isInfinite,
  isposinf: (x, p) => p.eq(x, Infinity),
  isneginf: (x, p) => p.eq(x, -Infinity),
  signbit: (x, p) => p.signbit(x),
};

export const classifications = Object.entries(tests).map(([name, test]) =>
  defineOp({
    name: `aten.${name}.default`,
    out: [`aten.${name}.out`],
    args: { self: tensor },
    dtype: () => "bool",
    lower: ({ self }, p) => test(p.toFloat(self), p),
  }),
);

/** A binary search, since comparing all pairs is too much for a vocabulary. */
function isAmong(values: View, candidates: View, p: Builder): View {
  const flat = p.flatten(candidates);
  const [count] = flat.shape;
  if (count === 0) return p.assemble(values.shape, "bool", false, []);
  const sorted = p.take(flat, p.argsort(flat, 0, false));
  let smaller = p.cast(0, "int32");
  for (let step = 2 ** Math.floor(Math.log2(count)); step >= 1; step /= 2) {
    const further = p.minimum(p.add(smaller, step), count);
    smaller = p.where(p.lt(p.take(sorted, p.sub(further, 1)), values), further, smaller);
  }
  return p.eq(p.take(sorted, p.minimum(smaller, count - 1)), values);
}

export const isin = defineOp({
  name: "aten.isin.Tensor_Tensor",
  aliases: ["aten.isin.Tensor_Scalar", "aten.isin.Scalar_Tensor"],
  out: [
    "aten.isin.Tensor_Tensor_out",
    "aten.isin.Tensor_Scalar_out",
    "aten.isin.Scalar_Tensor_out",
  ],
  args: {
    elements: operand,
    test_elements: operand,
    assume_unique: ignored,
    invert: withDefault(bool, false),
  },
  dtype: () => "bool",
  lower({ elements, test_elements, invert }, p) {
    const found = isAmong(...roundedPair({ self: elements, other: test_elements }, p), p);
    return invert ? p.not(found) : found;
  },
});
