import type { Tensor } from "../../api/tensor";
import { aten } from "../../runtime/dispatch";
import { formula, type Formulas, type Saved, unary } from "../formula";

const MEAN = 1;

/** A loss of `self - target` alone, so the target's gradient comes from swapping the two. */
function symmetric(name: string, extra: string[] = []) {
  const backward = (saved: Saved, a: Tensor, b: Tensor) => {
    const rest = extra.map((parameter) => saved[parameter]);
    return aten(`${name}_backward.default`, [saved.g, a, b, saved.reduction, ...rest]);
  };
  return formula(["self target reduction", ...extra].join(" "), {
    self: (saved) => backward(saved, saved.self, saved.target),
    target: (saved) => backward(saved, saved.target, saved.self),
  });
}

function likelihood(name: string) {
  return unary(
    ({ g, self, target, weight, reduction, ignore_index, results }) =>
      aten(`${name}_backward.default`, [
        g,
        self,
        target,
        weight,
        reduction,
        ignore_index,
        results[1],
      ]),
    "target weight reduction ignore_index",
  );
}

function weighted(slope: Tensor, { g, self, weight, reduction }: Saved): Tensor {
  const gradient = weight ? slope.mul(g).mul(weight as Tensor) : slope.mul(g);
  return reduction === MEAN ? gradient.div(self.numel()) : gradient;
}

const logSigmoid = (x: Tensor) => aten("log_sigmoid_forward.default", [x]);

export const losses: Formulas = {
  mse_loss: symmetric("mse_loss"),
  smooth_l1_loss: symmetric("smooth_l1_loss", ["beta"]),
  huber_loss: symmetric("huber_loss", ["delta"]),
  nll_loss_forward: likelihood("nll_loss"),
  nll_loss2d_forward: likelihood("nll_loss2d"),
  binary_cross_entropy: formula("self target weight reduction", {
    self: ({ g, self, target, weight, reduction }) =>
      aten("binary_cross_entropy_backward.default", [g, self, target, weight, reduction]),
    target: (saved) => weighted(saved.self.neg().log1p().sub(saved.self.log()), saved),
  }),
  binary_cross_entropy_with_logits: formula("self target weight pos_weight reduction", {
    self(saved) {
      const { self, target, pos_weight } = saved;
      if (!pos_weight) return weighted(self.sigmoid().sub(target), saved);
      const positive = target.mul(pos_weight as Tensor);
      return weighted(positive.add(1).sub(target).mul(self.sigmoid()).sub(positive), saved);
    },
    target(saved) {
      const { self, pos_weight } = saved;
      if (!pos_weight) return weighted(self.neg(), saved);
      return weighted(
        logSigmoid(self.neg()).sub(logSigmoid(self).mul(pos_weight as Tensor)),
        saved,
      );
    },
  }),
};
