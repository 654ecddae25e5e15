import { sameShape } from "../../../kernels/layout";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import type { Loaded } from "../lowering/casts";
import { type Operand, operand, tensor } from "../parameters";
import { resultType } from "../promotion";

/** Both sides are rounded to their common dtype first, so float16 0.1 equals the number 0.1. */
function inCommonDtype(self: Operand, other: Operand, p: Builder): [Loaded, Loaded] {
  const common = resultType([self, other], p);
  return [p.convert(self, common), p.convert(other, common)];
}

export const comparisons = (["eq", "ne", "lt", "le", "gt", "ge"] as const).map((name) =>
  defineOp({
    name: `aten.${name}.Tensor`,
    aliases: [`aten.${name}.Scalar`],
    inPlace: true,
    out: [`aten.${name}.Tensor_out`, `aten.${name}.Scalar_out`],
    args: { self: tensor, other: operand },
    dtype: () => "bool",
    lower: ({ self, other }, p) => p[name](...inCommonDtype(self, other, p)),
  }),
);

export const equal = defineOp({
  name: "aten.equal.default",
  returns: "scalar",
  args: { self: tensor, other: tensor },
  dtype: () => "bool",
  lower({ self, other }, p) {
    if (!sameShape(self.shape, other.shape)) return p.cast(false, "bool");
    const differences = p.sum(p.ne(...inCommonDtype(self, other, p)));
    return p.reshape(p.eq(differences, 0), []);
  },
});
