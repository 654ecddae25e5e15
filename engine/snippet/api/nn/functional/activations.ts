import { aten } from "../../../runtime/dispatch";
import { handleOf } from "../../../runtime/handles";
import { drawingFrom } from "../../../runtime/drawing";
import { bind } from "../../../runtime/options";
import type { Tensor } from "../../tensor";
import type { GeneratorOptions } from "../../types";

export interface InplaceOptions {
  /** Writes the result over the input. */
  inplace?: boolean;
}

/** `defaults` are the op's further arguments, in order. */
function activation<Settings extends Record<string, number>>(op: string, defaults: Settings) {
  const names = Object.keys(defaults);
  return (input: Tensor, options?: Partial<Settings> & InplaceOptions): Tensor => {
    const given = bind<Record<string, number>>(op, [options], names, ["inplace"]);
    const rest = names.map((name) => given[name] ?? defaults[name]);
    return aten(`${op}${given.inplace ? "_" : ""}.default`, [input, ...rest]);
  };
}

type Plain = (input: Tensor, options?: InplaceOptions) => Tensor;

/** Each element, or 0 where it is negative. */
export const relu: Plain = activation("relu", {});

/** Each element, clamped to between 0 and 6. */
export const relu6: Plain = activation("hardtanh", { minVal: 0, maxVal: 6 });

/** Each element, clamped to between `minVal` (-1) and `maxVal` (1). */
export const hardtanh = activation("hardtanh", { minVal: -1, maxVal: 1 });

/** Negative elements are multiplied by `negativeSlope` (0.01). */
export const leakyRelu = activation("leaky_relu", { negativeSlope: 0.01 });

/** Negative elements become `alpha * (exp(x) - 1)`. */
export const elu = activation("elu", { alpha: 1 });

/** `x * sigmoid(x)`. */
export const silu: Plain = activation("silu", {});

/** `x * tanh(softplus(x))`. */
export const mish: Plain = activation("mish", {});

/** `relu6(x + 3) / 6`. */
export const hardsigmoid: Plain = activation("hardsigmoid", {});

/** `x * hardsigmoid(x)`. */
export const hardswish: Plain = activation("hardswish", {});

/** `log(1 + exp(beta * x)) / beta`, or `x` where `beta * x` is above `threshold` (20). */
export const softplus: (input: Tensor, options?: { beta?: number; threshold?: number }) => Tensor =
  activation("softplus", { beta: 1, threshold: 20 });

/** `log(sigmoid(x))`. */
export const logsigmoid = (input: Tensor): Tensor => aten("log_sigmoid_forward.default", [input]);

/** The first half along `dim`, times the sigmoid of the second. */
export function glu(input: Tensor, dim?: number | { dim?: number }): Tensor {
  return aten("glu.default", [input, bind<{ dim?: number }>("glu", [dim], ["dim"]).dim ?? -1]);
}

export interface GeluOptions {
  approximate?: "none" | "tanh";
}

/** `x` times the probability that a standard normal is below it. */
export function gelu(input: Tensor, options?: GeluOptions): Tensor {
  return aten("gelu.default", [input], {
    ...bind<GeluOptions>("gelu", [options], ["approximate"]),
  });
}

export interface DropoutOptions extends GeneratorOptions {
  /** The probability of each element being zeroed, 0.5 by default. */
  p?: number;
  /** On by default. When off, the input is returned. */
  training?: boolean;
}

/** Zeroes elements at random, and divides the rest by `1 - p`. */
export function dropout(
  input: Tensor,
  ...rest: [p?: number | DropoutOptions, training?: boolean | DropoutOptions]
): Tensor {
  const {
    p = 0.5,
    training = true,
    generator,
  } = bind<DropoutOptions>("dropout", rest, ["p", "training"], ["generator"]);
  if (!(p >= 0 && p <= 1)) throw new RangeError(`dropout: p must be from 0 to 1, not ${p}.`);
  if (handleOf(input).shape.includes(0) || p === 0 || !training) return input;
  if (p === 1) return input.mul(0);
  if (input.device === "gpu") {
    return drawingFrom(generator, () => aten("native_dropout.default", [input, p, true]));
  }
  const kept = aten("empty_like.default", [input]).bernoulli_(1 - p, { generator });
  return input.mul(kept.div_(1 - p));
}
