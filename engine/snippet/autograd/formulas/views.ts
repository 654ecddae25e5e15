import { aten } from "../../runtime/dispatch";
import {
  type Derivative,
  type Formula,
  formula,
  type Formulas,
  unary,
  wrap,
  zeros,
} from "../formula";

const LAST_INDEX = 2n ** 63n - 1n;

function view(derivative: Derivative, rest = ""): Formula {
  return { ...unary(derivative, rest), isView: true, everyResult: true };
}

const reshaped: Derivative = ({ g, self }) => g.reshape(self.shape);

function joined(op: "cat" | "stack"): Derivative {
  return ({ gradients, results, dim = 0 }) => {
    const some = gradients.find(Boolean)!;
    const parts = results.map(({ shape }, i) => gradients[i] ?? zeros(shape, some));
    return aten(`${op}.default`, [parts, dim]);
  };
}

/** For `slice_scatter` and `select_scatter`, whose `place` is that of the view op. */
function scattered(overload: "slice.Tensor" | "select.int", place: string[]): Formula {
  const [op] = overload.split(".");
  return formula(`self src ${place.join(" ")}`, {
    self: (saved) => {
      const { g, src } = saved;
      const at = place.map((name) => saved[name]);
      return aten(`${op}_scatter.default`, [g, zeros(src.shape, g), ...at]);
    },
    src: (saved) => aten(overload, [saved.g, ...place.map((name) => saved[name])]),
  });
}

export const views: Formulas = {
  alias: view(({ g }) => g),
  view: view(reshaped),
  _unsafe_view: unary(reshaped),
  squeeze: view(reshaped),
  unsqueeze: view(reshaped),
  expand: view(({ g }) => g),
  t: view(({ g }) => g.t()),
  transpose: view(({ g, dim0, dim1 }) => g.transpose(dim0, dim1), "dim0 dim1"),
  permute: view(({ g, dims }) => {
    const order = (dims as number[]).map((dim) => wrap(dim, g));
    return g.permute(order.map((_, dim) => order.indexOf(dim)));
  }, "dims"),
  select: view(
    ({ g, self, dim, index }) => aten("select_backward.default", [g, self.shape, dim, index]),
    "dim index",
  ),
  slice: view(
    ({ g, self, dim = 0, start = 0, end = LAST_INDEX, step = 1 }) =>
      aten("slice_backward.default", [g, self.shape, dim, start, end, step]),
    "dim start end step",
  ),
  diagonal: view(
    ({ g, self, offset = 0, dim1 = 0, dim2 = 1 }) =>
      aten("diagonal_backward.default", [g, self.shape, offset, dim1, dim2]),
    "offset dim1 dim2",
  ),
  unfold: view(
    ({ g, self, dimension, size, step }) =>
      aten("unfold_backward.default", [g, self.shape, dimension, size, step]),
    "dimension size step",
  ),
  slice_scatter: scattered("slice.Tensor", ["dim", "start", "end", "step"]),
  select_scatter: scattered("select.int", ["dim", "index"]),
  split: view(joined("cat"), "split_size dim"),
  split_with_sizes: view(joined("cat"), "split_sizes dim"),
  unbind: view(joined("stack"), "dim"),
  /** Its derivative needs offsets in storage, which a handle lacks. Its writes are followed. */
  as_strided: { ...view(reshaped), differentiable: [] },
};
