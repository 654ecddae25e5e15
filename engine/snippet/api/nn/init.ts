/** `torch.nn.init`: each fills a tensor in place, outside autograd, and returns it. */
import { elementCount } from "../../../../kernels/layout";
import { shown } from "../../runtime/handles";
import { bind } from "../../runtime/options";
import { noGrad } from "../autograd";
import type { Tensor } from "../tensor";
import type { GeneratorOptions } from "../types";

export type Nonlinearity = "linear" | "sigmoid" | "tanh" | "relu" | "leaky_relu" | "selu";

export interface KaimingOptions extends GeneratorOptions {
  /** The slope of "leaky_relu" below zero. */
  a?: number;
  /** Keeps the variance of the forward pass ("fan_in", the default) or of the backward pass. */
  mode?: "fan_in" | "fan_out";
  nonlinearity?: Nonlinearity;
}

type Bounds = GeneratorOptions & { a?: number; b?: number };
type Moments = GeneratorOptions & { mean?: number; std?: number };
type Gain = number | (GeneratorOptions & { gain?: number });

/** The factor on the standard deviation that suits a nonlinearity. */
export function calculateGain(nonlinearity: Nonlinearity, slope = 0.01): number {
  const leaky_relu = Math.sqrt(2 / (1 + slope ** 2));
  const gains = { linear: 1, sigmoid: 1, tanh: 5 / 3, relu: Math.SQRT2, leaky_relu, selu: 3 / 4 };
  if (Object.hasOwn(gains, nonlinearity)) return gains[nonlinearity];
  throw new RangeError(`${shown(nonlinearity)} is not one of ${Object.keys(gains).join(", ")}.`);
}

function fans({ shape }: Tensor) {
  if (shape.length < 2) throw new RangeError("This initialisation needs at least 2 dimensions.");
  const field = elementCount(shape.slice(2));
  return { fan_in: shape[1] * field, fan_out: shape[0] * field };
}

function kaimingStd(name: string, tensor: Tensor, options?: KaimingOptions): number {
  const given = bind<KaimingOptions>(name, [options], ["a", "mode", "nonlinearity"], ["generator"]);
  const fan = fans(tensor)[given.mode ?? "fan_in"];
  if (fan === undefined) throw new RangeError(`${name}: mode is "fan_in" or "fan_out".`);
  return calculateGain(given.nonlinearity ?? "leaky_relu", given.a ?? 0) / Math.sqrt(fan || 1);
}

function xavierStd(name: string, tensor: Tensor, options?: Gain): number {
  const { gain = 1 } = bind<Exclude<Gain, number>>(name, [options], ["gain"], ["generator"]);
  const { fan_in, fan_out } = fans(tensor);
  return gain * Math.sqrt(2 / (fan_in + fan_out));
}

const generatorOf = (options?: number | GeneratorOptions) =>
  typeof options === "object" ? options.generator : undefined;

const uniformWithStd = (tensor: Tensor, std: number, options?: number | GeneratorOptions) =>
  uniform_(tensor, -Math.sqrt(3) * std, Math.sqrt(3) * std, { generator: generatorOf(options) });

const normalWithStd = (tensor: Tensor, std: number, options?: number | GeneratorOptions) =>
  normal_(tensor, 0, std, { generator: generatorOf(options) });

/** Uniform from `a` (0) up to `b` (1). */
export function uniform_(
  tensor: Tensor,
  a?: number | Bounds,
  b?: number | Bounds,
  options?: GeneratorOptions,
): Tensor {
  const given = bind<Bounds>("uniform_", [a, b, options], ["a", "b"], ["generator"]);
  return noGrad(() => tensor.uniform_(given.a, given.b, { generator: given.generator }));
}

/** Normal, by default with mean 0 and standard deviation 1. */
export const normal_ = (
  tensor: Tensor,
  mean?: number | Moments,
  std?: number | Moments,
  options?: GeneratorOptions,
): Tensor => noGrad(() => tensor.normal_(mean, std, options));

/** One value everywhere. */
export const constant_ = (tensor: Tensor, value: number): Tensor =>
  noGrad(() => tensor.fill_(value));

/** Zeros. */
export const zeros_ = (tensor: Tensor): Tensor => noGrad(() => tensor.zero_());

/** Ones. */
export const ones_ = (tensor: Tensor): Tensor => constant_(tensor, 1);

/** Glorot's initialisation, uniform. */
export const xavierUniform_ = (tensor: Tensor, gain?: Gain): Tensor =>
  uniformWithStd(tensor, xavierStd("xavierUniform_", tensor, gain), gain);

/** Glorot's initialisation, normal. */
export const xavierNormal_ = (tensor: Tensor, gain?: Gain): Tensor =>
  normalWithStd(tensor, xavierStd("xavierNormal_", tensor, gain), gain);

/** He's initialisation, uniform. */
export const kaimingUniform_ = (tensor: Tensor, options?: KaimingOptions): Tensor =>
  uniformWithStd(tensor, kaimingStd("kaimingUniform_", tensor, options), options);

/** He's initialisation, normal. */
export const kaimingNormal_ = (tensor: Tensor, options?: KaimingOptions): Tensor =>
  normalWithStd(tensor, kaimingStd("kaimingNormal_", tensor, options), options);
