import { elementCount } from "../../../kernels/layout";
import type { View } from "../../../kernels/primitives";
import { Misuse } from "../call";
import { defineOp } from "../definition";
import type { Builder } from "../lowering/builder";
import { expand, formatShape, unsqueeze } from "../lowering/views";
import { bool, ignored, int, tensor } from "../parameters";
import type { Tensor } from "../tensor";

/** The positions of the rows that `indices` name, as […indices, width]. */
function rowPositions(indices: Tensor, rows: number, width: number, p: Builder): View {
  if (indices.dtype !== "int64" && indices.dtype !== "int32") {
    throw new Misuse(`the indices are ${indices.dtype}: cast them to int64 or int32`);
  }
  p.require(
    p.and(p.ge(indices, 0), p.lt(indices, rows)),
    `an index is out of range for a table of ${rows} rows: keep them in [0, ${rows - 1}]`,
  );
  return p.add(p.mul(unsqueeze(p.cast(indices, "int32"), -1), width), p.iota(width));
}

export const embedding = defineOp({
  name: "aten.embedding.default",
  args: {
    weight: tensor,
    indices: tensor,
    padding_idx: ignored,
    scale_grad_by_freq: ignored,
    sparse: ignored,
  },
  dtype: ({ weight }) => weight.dtype,
  lower({ weight, indices }, p) {
    if (weight.shape.length !== 2) {
      throw new Misuse(`the weight is ${formatShape(weight.shape)}: pass a table of [rows, width]`);
    }
    return p.take(weight, rowPositions(indices, weight.shape[0], weight.shape[1], p));
  },
});

export const embeddingBackward = defineOp({
  name: "aten.embedding_dense_backward.default",
  args: {
    grad_output: tensor,
    indices: tensor,
    num_weights: int,
    padding_idx: int,
    scale_grad_by_freq: bool,
  },
  dtype: ({ grad_output }) => grad_output.dtype,
  lower({ grad_output, indices, num_weights: rows, padding_idx, scale_grad_by_freq }, p) {
    const width = elementCount(grad_output.shape.slice(-1));
    const isPadding = unsqueeze(p.eq(indices, padding_idx), -1);
    const positions = p.where(isPadding, -1, rowPositions(indices, rows, width, p));
    const grad = p.reshape(grad_output, positions.shape);
    const uses = p.put("sum", expand(p.cast(0, "int32"), [rows]), indices, p.cast(1, "int32"));
    const terms = scale_grad_by_freq ? p.div(grad, unsqueeze(p.take(uses, indices), -1)) : grad;
    return p.put("sum", expand(p.toFloat(0), [rows, width]), positions, terms);
  },
});
