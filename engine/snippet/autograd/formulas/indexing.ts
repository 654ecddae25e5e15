import type { Tensor } from "../../api/tensor";
import { aten } from "../../runtime/dispatch";
import {
  formula,
  type Formulas,
  numberOf,
  only,
  type Saved,
  scaled,
  unary,
  zeros,
} from "../formula";

const passed = ({ g }: Saved) => g;

/** `scatter` reads only as much of its source as the index covers. */
function gathered({ g, dim, index, source }: Saved): Tensor {
  const taken = aten("gather.default", [g, dim, index]);
  const padding = source.shape.flatMap((size, d) => [size - taken.shape[d], 0]).toReversed();
  return padding.some(Boolean) ? aten("constant_pad_nd.default", [taken, padding]) : taken;
}

function selected({ g, dim, index, source }: Saved): Tensor {
  return aten("index_select.default", [g, dim, index]).reshape(source.shape);
}

const unscattered = ({ g, dim, index }: Saved) => aten("scatter.value", [g, dim, index, 0]);
const unfilled = ({ g, dim, index }: Saved) => aten("index_fill.int_Scalar", [g, dim, index, 0]);

export const indexing: Formulas = {
  index: unary(
    ({ g, self, indices }) => aten("index_put.default", [zeros(self.shape, g), indices, g, true]),
    "indices",
  ),
  index_put: formula("self indices values accumulate", {
    self: ({ g, indices, accumulate }) =>
      accumulate ? g : aten("index_put.default", [g, indices, zeros([], g)]),
    values: ({ g, indices }) => aten("index.Tensor", [g, indices]),
  }),
  index_select: unary(
    ({ g, self, dim, index }) => aten("index_add.default", [zeros(self.shape, g), dim, index, g]),
    "dim index",
  ),
  index_add: formula("self dim index source", {
    self: passed,
    source: (saved) => scaled(selected(saved), saved.alpha),
  }),
  index_copy: formula("self dim index source", { self: unfilled, source: selected }),
  index_fill: formula("self dim index value", {
    self: unfilled,
    value({ g, dim, index }) {
      const marks = aten("index_fill.int_Scalar", [zeros(g.shape, g), dim, index, 1]);
      return only(marks.ne(0), g).sum();
    },
  }),
  gather: unary(
    ({ g, self, dim, index }) => aten("scatter_add.default", [zeros(self.shape, g), dim, index, g]),
    "dim index",
  ),
  "scatter.src": formula("self dim index src>source", { self: unscattered, source: gathered }),
  "scatter.value": unary(unscattered, "dim index"),
  scatter_add: formula("self dim index src>source", { self: passed, source: gathered }),
  take: unary(({ g, self, index }) => {
    const flat = zeros([self.numel()], g);
    return aten("index_put.default", [flat, [index], g, true]).view(self.shape);
  }, "index"),
  masked_fill: formula("self mask value", {
    self: ({ g, mask }) => g.maskedFill(mask, 0),
    value: ({ g, mask }) => only(mask, g).sum(),
  }),
  masked_scatter: formula("self mask source", {
    self: ({ g, mask }) => g.maskedFill(mask, 0),
    source: ({ g, mask, source }) =>
      aten("masked_scatter_backward.default", [g, mask, source.shape]),
  }),
  masked_select: unary(({ g, self, mask }) => {
    const shape = self.eq(0).logicalAnd(mask).shape;
    return aten("index_put.default", [zeros(shape, g), [mask.expand(shape)], g]);
  }, "mask"),
  embedding: unary(({ g, self, index, padding_idx, scale_grad_by_freq = false }) => {
    const rest = [self.shape[0], numberOf(padding_idx, -1), scale_grad_by_freq];
    return aten("embedding_dense_backward.default", [g, index, ...rest]);
  }, "indices>index padding_idx scale_grad_by_freq"),
};
