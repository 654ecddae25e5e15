import { elementCount } from "../../../kernels/layout";
import { defineOp } from "../definition";
import {
  alignedMask,
  logSoftmaxOf,
  safeSoftmaxOf,
  softmaxGradient,
  softmaxOf,
} from "../lowering/softmax";
import { unspecifiedWhere } from "../lowering/unspecified";
import { expand } from "../lowering/views";
import { bool, dtype, int, optional, tensor, withDefault } from "../parameters";
import { requireFloat } from "../promotion";

export const softmaxes = Object.entries({ softmax: softmaxOf, log_softmax: logSoftmaxOf }).flatMap(
  ([name, formula]) => [
    defineOp({
      name: `aten._${name}.default`,
      out: [`aten._${name}.out`],
      args: { self: tensor, dim: int, half_to_float: bool },
      dtype: ({ self, half_to_float }) => (half_to_float ? "float32" : requireFloat(self.dtype)),
      lower: ({ self, dim }, p) => formula(self, dim, p),
    }),
    // This form arrives whole under inference mode.
    defineOp({
      name: `aten.${name}.int`,
      out: [`aten.${name}.int_out`],
      args: { self: tensor, dim: int, dtype: optional(dtype) },
      dtype: (args) => requireFloat(args.dtype ?? args.self.dtype),
      lower: ({ self, dim }, p) => formula(p.promote(self, p.dtype), dim, p),
    }),
  ],
);

export const safeSoftmax = defineOp({
  name: "aten._safe_softmax.default",
  args: { self: tensor, dim: int, dtype: optional(dtype) },
  dtype: (args) => requireFloat(args.dtype ?? args.self.dtype),
  lower({ self, dim }, p) {
    const scores = p.promote(self, p.dtype);
    return elementCount(self.shape) === 0 ? scores : safeSoftmaxOf(scores, dim, p).probabilities;
  },
});

export const maskedSoftmax = defineOp({
  name: "aten._masked_softmax.default",
  args: { self: tensor, mask: tensor, dim: withDefault(int, -1), mask_type: optional(int) },
  dtype: ({ self }) => requireFloat(self.dtype),
  lower({ self, mask, dim, mask_type }, p) {
    if (elementCount(self.shape) === 0) return self;
    const hidden = expand(alignedMask(mask, mask_type, self, p), self.shape);
    const probabilities = softmaxOf(p.where(hidden, -Infinity, self), dim, p);
    // A row with nothing left is NaN or 0, by kernel.
    return unspecifiedWhere(p.eq(p.min(hidden, dim), 1), probabilities);
  },
});

const backward = { grad_output: tensor, output: tensor, dim: int, input_dtype: dtype };

export const softmaxBackward = defineOp({
  name: "aten._softmax_backward_data.default",
  out: ["aten._softmax_backward_data.out"],
  args: backward,
  dtype: ({ grad_output, input_dtype }) =>
    grad_output.dtype === "float32" && input_dtype === "float16" ? input_dtype : grad_output.dtype,
  lower: ({ grad_output, output, dim }, p) => softmaxGradient(grad_output, output, dim, p),
});

export const logSoftmaxBackward = defineOp({
  name: "aten._log_softmax_backward_data.default",
  out: ["aten._log_softmax_backward_data.out"],
  args: backward,
  dtype: softmaxBackward.dtype,
  lower: ({ grad_output, output, dim }, p) =>
    p.sub(grad_output, p.mul(p.exp(output), p.sum(grad_output, dim))),
});

export const maskedSoftmaxBackward = defineOp({
  name: "aten._masked_softmax_backward.default",
  args: { grad_output: tensor, output: tensor, mask: tensor, dim: withDefault(int, -1) },
  dtype: ({ grad_output }) => grad_output.dtype,
  lower({ grad_output, output, mask, dim }, p) {
    const [grad, kept] = [grad_output, output].map((x) => p.where(mask, 0, x));
    return p.where(mask, 0, softmaxGradient(grad, kept, dim, p));
  },
});
