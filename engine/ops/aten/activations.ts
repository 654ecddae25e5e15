import { defineOp } from "../definition";
import { tensor } from "../parameters";
import { selfDtype } from "../promotion";

export const relu = defineOp({
  name: "aten.relu.default",
  inPlace: true,
  args: { self: tensor },
  dtype: selfDtype,
  lower: ({ self }, p) => p.where(p.lt(self, 0), 0, self),
});
