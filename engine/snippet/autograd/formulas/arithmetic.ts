import type { Tensor } from "../../api/tensor";
import type { Operand } from "../../api/types";
import { aten } from "../../runtime/dispatch";
import { isTensor } from "../../runtime/handles";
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

const none = ({ g }: Saved) => zeros(g.shape, g);
const passed = ({ g }: Saved) => g;
const quotient = (a: Tensor, b: Operand, rounding_mode: string) =>
  aten("div.Tensor_mode", [a, b], { rounding_mode });
const isFalse = (mask: Tensor) => mask.logicalNot();

function modulo(rounding: string) {
  return formula("self other", {
    self: passed,
    other: ({ g, self, other }) => g.neg().mul(quotient(self, other, rounding)),
  });
}

/** Equal operands share the gradient. */
function extremum(loses: "lt" | "gt") {
  const share = (g: Tensor, own: Tensor, rival: Tensor) =>
    aten("where.self", [own.eq(rival), g.div(2), g]).maskedFill(own[loses](rival), 0);
  return formula("self other", {
    self: ({ g, self, other }) => share(g, self, other as Tensor),
    other: ({ g, self, other }) => share(g, other as Tensor, self),
  });
}

/** `fmax` and `fmin`, which pass over NaN. */
function extremumOfNumbers(wins: "ge" | "le") {
  const isSelf = ({ self, other }: Saved) => self[wins](other).logicalOr((other as Tensor).isnan());
  return formula("self other", {
    self: (saved) => only(isSelf(saved), saved.g),
    other: (saved) => only(isFalse(isSelf(saved)), saved.g),
  });
}

function withinBounds({ g, self, min, max }: Saved): Tensor {
  const above = min === undefined ? g : only(self.ge(min as Operand), g);
  return max === undefined ? above : only(self.le(max as Operand), above);
}

function powerOfBase({ g, self, other }: Saved): Tensor {
  if (isTensor(other)) return only(other.ne(0), g.mul(other.mul(self.pow(other.sub(1)))));
  const exponent = numberOf(other);
  return exponent === 0 ? zeros(g.shape, g) : g.mul(self.pow(exponent - 1).mul(exponent));
}

function powerOfExponent({ g, self, other, result }: Saved): Tensor {
  const exponent = other as Tensor;
  if (isTensor(self)) {
    const slope = result.mul(self.to(result.dtype).log());
    return g.mul(slope.maskedFill(self.eq(0).logicalAnd(exponent.ge(0)), 0));
  }
  const slope = result.mul(Math.log(numberOf(self)));
  return g.mul(numberOf(self) === 0 ? slope.maskedFill(exponent.ge(0), 0) : slope);
}

const squaredLength = ({ self, other }: Saved) => self.mul(self).add((other as Tensor).mul(other));
const rounded = formula("self other", { self: none, other: none });

export const arithmetic: Formulas = {
  add: formula("self other alpha", { self: passed, other: ({ g, alpha }) => scaled(g, alpha) }),
  sub: formula("self other alpha", {
    self: passed,
    other: ({ g, alpha }) => scaled(g.neg(), alpha),
  }),
  rsub: formula("self other alpha", {
    self: ({ g, alpha }) => scaled(g.neg(), alpha),
    other: passed,
  }),
  mul: formula("self other", {
    self: ({ g, other }) => g.mul(other),
    other: ({ g, self }) => g.mul(self),
  }),
  div: formula("self other", {
    self: (saved) => (saved.rounding_mode ? none(saved) : saved.g.div(saved.other)),
    other(saved) {
      const { g, self, other } = saved;
      return saved.rounding_mode ? none(saved) : g.neg().mul(self.div(other).div(other));
    },
  }),
  floor_divide: rounded,
  neg: unary(({ g }) => g.neg()),
  pow: formula("self exponent>other", { self: powerOfBase, other: powerOfExponent }),
  remainder: modulo("floor"),
  fmod: modulo("trunc"),
  maximum: extremum("lt"),
  minimum: extremum("gt"),
  fmax: extremumOfNumbers("ge"),
  fmin: extremumOfNumbers("le"),
  clamp: formula("self min max", {
    self: withinBounds,
    min({ g, self, min, max }) {
      const raised = only(self.lt(min as Tensor), g);
      return max === undefined ? raised : only((min as Tensor).lt(max as Tensor), raised);
    },
    max({ g, self, min, max }) {
      const isCut = self.gt(max as Tensor);
      return only(min ? isCut.logicalOr((max as Tensor).lt(min as Tensor)) : isCut, g);
    },
  }),
  clamp_min: formula("self min", {
    self: withinBounds,
    min: ({ g, self, min }) => only(self.lt(min as Tensor), g),
  }),
  clamp_max: formula("self max", {
    self: withinBounds,
    max: ({ g, self, max }) => only(self.gt(max as Tensor), g),
  }),
  where: formula("condition>mask self other", {
    self: ({ g, mask }) => only(mask, g),
    other: ({ g, mask }) => aten("where.self", [mask, zeros([], g), g]),
  }),
  lerp: formula("self end>other weight", {
    self: ({ g, weight }) => g.mul(isTensor(weight) ? weight.neg().add(1) : 1 - numberOf(weight)),
    other: ({ g, weight }) => g.mul(weight as Operand),
    weight: ({ g, self, other }) => g.mul((other as Tensor).sub(self)),
  }),
  addcmul: formula("self tensor1 tensor2 value", {
    self: passed,
    tensor1: ({ g, tensor2, value }) => g.mul(scaled(tensor2, value)),
    tensor2: ({ g, tensor1, value }) => g.mul(scaled(tensor1, value)),
  }),
  addcdiv: formula("self tensor1 tensor2 value", {
    self: passed,
    tensor1: ({ g, tensor2, value }) => scaled(g.div(tensor2), value),
    tensor2: ({ g, tensor1, tensor2, value }) =>
      g.neg().mul(scaled(tensor1, value).div(tensor2.mul(tensor2))),
  }),
  atan2: formula("self other", {
    self: (saved) =>
      only(squaredLength(saved).ne(0), saved.g.mul(saved.other).div(squaredLength(saved))),
    other: (saved) =>
      only(squaredLength(saved).ne(0), saved.g.neg().mul(saved.self).div(squaredLength(saved))),
  }),
  hypot: formula("self other", {
    self: ({ g, self, result }) => g.mul(self.div(result)),
    other: ({ g, other, result }) => g.mul((other as Tensor).div(result)),
  }),
  logaddexp: formula("self other", {
    self: ({ g, self, other }) => g.div((other as Tensor).sub(self).exp().add(1)),
    other: ({ g, self, other }) => g.div(self.sub(other).exp().add(1)),
  }),
  logaddexp2: formula("self other", {
    self: ({ g, self, other }) => g.div((other as Tensor).sub(self).exp2().add(1)),
    other: ({ g, self, other }) => g.div(self.sub(other).exp2().add(1)),
  }),
  copysign: formula("self other", {
    self: ({ g, self, result }) => g.mul(only(self.ne(0), result.div(self))),
    other: none,
  }),
  xlogy: formula("self other", {
    self({ g, self, other }) {
      const slope = aten(`xlogy.${isTensor(other) ? "Tensor" : "Scalar_Other"}`, [g, other]);
      if (isTensor(other)) return slope.maskedFill(self.eq(0).logicalAnd(other.le(0)), 0);
      return numberOf(other) > 0 ? slope : slope.maskedFill(self.eq(0), 0);
    },
    other: ({ g, self, other }) => g.mul(self).div(other),
  }),

  clone: unary(passed),
  _to_copy: unary(passed),
  copy: formula("self src", { self: none, src: passed }),
  fill: formula("self value", { self: none, value: ({ g }) => g.sum() }),
  ...Object.fromEntries(
    "zero uniform normal bernoulli random floor ceil round trunc sign sgn"
      .split(" ")
      .map((name) => [name, unary(none)]),
  ),
};
