import { elementCount } from "../../../kernels/layout";
import { defineOp } from "../definition";
import { bool, int, tensor } from "../parameters";
import { requireFloat } from "../promotion";

export const softmax = defineOp({
  name: "aten._softmax.default",
  args: { self: tensor, dim: int, half_to_float: bool },
  dtype: ({ self, half_to_float }) => (half_to_float ? "float32" : requireFloat(self.dtype)),
  lower({ self, dim }, p) {
    if (elementCount(self.shape) === 0) return self;
    const weights = p.exp(p.sub(self, p.max(self, dim)));
    return p.div(weights, p.sum(weights, dim));
  },
});
