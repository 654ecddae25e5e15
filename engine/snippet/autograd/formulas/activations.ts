import { aten } from "../../runtime/dispatch";
import { type Formulas, numberOf, unary } from "../formula";

/** Its backward op takes the gradient, one saved tensor, and the forward op's other arguments. */
function throughOp(name: string, saved: "self" | "result", defaults: Record<string, number> = {}) {
  const names = Object.keys(defaults);
  return unary((given) => {
    const rest = names.map((parameter) => given[parameter] ?? defaults[parameter]);
    return aten(`${name}_backward.default`, [given.g, given[saved], ...rest]);
  }, names.join(" "));
}

function softmaxKind(name: string) {
  return unary(
    ({ g, result, dim }) => aten(`${name}_backward_data.default`, [g, result, dim, result.dtype]),
    "dim",
  );
}

export const activations: Formulas = {
  relu: unary(({ g, result }) => aten("threshold_backward.default", [g, result, 0])),
  sigmoid: throughOp("sigmoid", "result"),
  tanh: throughOp("tanh", "result"),
  silu: throughOp("silu", "self"),
  mish: throughOp("mish", "self"),
  hardsigmoid: throughOp("hardsigmoid", "self"),
  hardswish: throughOp("hardswish", "self"),
  hardtanh: throughOp("hardtanh", "self", { min_val: -1, max_val: 1 }),
  softplus: throughOp("softplus", "self", { beta: 1, threshold: 20 }),
  glu: throughOp("glu", "self", { dim: -1 }),
  gelu: unary(({ g, self, approximate }) =>
    aten("gelu_backward.default", [g, self], { approximate }),
  ),
  leaky_relu: unary(
    ({ g, self, negative_slope = 0.01 }) =>
      aten("leaky_relu_backward.default", [g, self, negative_slope, false]),
    "negative_slope",
  ),
  elu: unary(
    ({ g, self, alpha = 1, scale = 1, input_scale = 1 }) =>
      aten("elu_backward.default", [g, alpha, scale, input_scale, false, self]),
    "alpha scale input_scale",
  ),
  log_sigmoid_forward: unary(({ g, self, results }) =>
    aten("log_sigmoid_backward.default", [g, self, results[1] ?? self]),
  ),
  _softmax: softmaxKind("_softmax"),
  _safe_softmax: softmaxKind("_softmax"),
  _log_softmax: softmaxKind("_log_softmax"),
  native_dropout: unary(({ g, results, p, train }) => {
    const kept = train === false ? 1 : 1 - numberOf(p);
    return aten("native_dropout_backward.default", [g, results[1], kept === 0 ? 0 : 1 / kept]);
  }, "p train"),
};
