import { defineOp } from "../definition";
import { tensor } from "../parameters";
import { floatResultType } from "../promotion";

export const exp = defineOp({
  name: "aten.exp.default",
  inPlace: true,
  out: ["aten.exp.out"],
  args: { self: tensor },
  dtype: ({ self }, defaults) => floatResultType([self], defaults),
  lower: ({ self }, p) => p.exp(p.promote(self, p.dtype)),
});
