/** The modules that learn nothing: each holds the settings of one function. */
import { bind } from "../../runtime/options";
import type { Tensor } from "../tensor";
import type { FlattenOptions } from "../types";
import type { Layer } from "./containers";
import * as F from "./functional";
import { Module } from "./module";

/** A module from a prediction and its target to a loss. */
export type Loss = Module & { forward(input: Tensor, target: Tensor): Tensor };

function layerOf<Settings extends unknown[]>(
  apply: (input: Tensor, ...settings: Settings) => Tensor,
): new (...settings: Settings) => Layer {
  return class extends Module {
    readonly #settings: Settings;

    constructor(...settings: Settings) {
      super();
      this.#settings = settings;
    }

    forward(input: Tensor): Tensor {
      return apply(input, ...this.#settings);
    }
  };
}

function lossOf<Options extends object>(
  apply: (input: Tensor, target: Tensor, options?: Options) => Tensor,
): new (options?: Options) => Loss {
  return class extends Module {
    readonly #options: Options | undefined;

    constructor(options?: Options) {
      super();
      this.#options = options;
      // As buffers, class weights move with the module.
      const { weight, posWeight } = (options ?? {}) as F.LogitsLossOptions;
      if (weight) this.registerBuffer("weight", weight.clone());
      if (posWeight) this.registerBuffer("pos_weight", posWeight.clone());
    }

    forward(input: Tensor, target: Tensor): Tensor {
      const { weight, pos_weight: posWeight } = Object.fromEntries(this.namedBuffers());
      const moved = { ...(weight && { weight }), ...(posWeight && { posWeight }) };
      const options = weight || posWeight ? { ...this.#options, ...moved } : this.#options;
      return apply(input, target, options as Options | undefined);
    }
  };
}

/** Zeroes elements with probability `p` (0.5) while training, and scales up the rest. */
export class Dropout extends Module {
  p: number;

  constructor(p?: number | { p?: number }) {
    super();
    this.p = bind<{ p?: number }>("Dropout", [p], ["p"]).p ?? 0.5;
  }

  forward(input: Tensor): Tensor {
    return F.dropout(input, this.p, this.training);
  }
}

/** Returns its input. */
export const Identity = layerOf((input) => input);

/** Merges the dimensions from `startDim` (1) to `endDim` (the last). */
export const Flatten = layerOf(
  (input, ...rest: [startDim?: number | FlattenOptions, endDim?: number]) => {
    const { startDim = 1, endDim = -1 } = bind<FlattenOptions>("Flatten", rest, [
      "startDim",
      "endDim",
    ]);
    return input.flatten(startDim, endDim);
  },
);

/** `1 / (1 + exp(-x))`. */
export const Sigmoid = layerOf((input) => input.sigmoid());

/** The hyperbolic tangent. */
export const Tanh = layerOf((input) => input.tanh());

/** `functional.relu` as a layer. */
export const ReLU = layerOf(F.relu);

/** `functional.relu6` as a layer. */
export const ReLU6 = layerOf(F.relu6);

/** `functional.leakyRelu` as a layer. */
export const LeakyReLU = layerOf(F.leakyRelu);

/** `functional.elu` as a layer. */
export const ELU = layerOf(F.elu);

/** `functional.gelu` as a layer. */
export const GELU = layerOf(F.gelu);

/** `functional.silu` as a layer. */
export const SiLU = layerOf(F.silu);

/** `functional.mish` as a layer. */
export const Mish = layerOf(F.mish);

/** `functional.softplus` as a layer. */
export const Softplus = layerOf(F.softplus);

/** `functional.hardtanh` as a layer. */
export const Hardtanh = layerOf(F.hardtanh);

/** `functional.hardsigmoid` as a layer. */
export const Hardsigmoid = layerOf(F.hardsigmoid);

/** `functional.hardswish` as a layer. */
export const Hardswish = layerOf(F.hardswish);

/** `functional.logsigmoid` as a layer. */
export const LogSigmoid = layerOf(F.logsigmoid);

/** `functional.softmax` as a layer. */
export const Softmax = layerOf(F.softmax);

/** `functional.logSoftmax` as a layer. */
export const LogSoftmax = layerOf(F.logSoftmax);

/** `functional.maxPool1d` as a layer. */
export const MaxPool1d = layerOf(F.maxPool1d);

/** `functional.maxPool2d` as a layer. */
export const MaxPool2d = layerOf(F.maxPool2d);

/** `functional.avgPool1d` as a layer. */
export const AvgPool1d = layerOf(F.avgPool1d);

/** `functional.avgPool2d` as a layer. */
export const AvgPool2d = layerOf(F.avgPool2d);

/** `functional.adaptiveAvgPool1d` as a layer. */
export const AdaptiveAvgPool1d = layerOf(F.adaptiveAvgPool1d);

/** `functional.adaptiveAvgPool2d` as a layer. */
export const AdaptiveAvgPool2d = layerOf(F.adaptiveAvgPool2d);

/** `functional.interpolate` as a layer. */
export const Upsample = layerOf(F.interpolate);

/** `functional.mseLoss` as a module. */
export const MSELoss = lossOf(F.mseLoss);

/** `functional.l1Loss` as a module. */
export const L1Loss = lossOf(F.l1Loss);

/** `functional.smoothL1Loss` as a module. */
export const SmoothL1Loss = lossOf(F.smoothL1Loss);

/** `functional.huberLoss` as a module. */
export const HuberLoss = lossOf(F.huberLoss);

/** `functional.crossEntropy` as a module. */
export const CrossEntropyLoss = lossOf(F.crossEntropy);

/** `functional.nllLoss` as a module. */
export const NLLLoss = lossOf(F.nllLoss);

/** `functional.binaryCrossEntropy` as a module. */
export const BCELoss = lossOf(F.binaryCrossEntropy);

/** `functional.binaryCrossEntropyWithLogits` as a module. */
export const BCEWithLogitsLoss = lossOf(F.binaryCrossEntropyWithLogits);

/** `functional.klDiv` as a module. */
export const KLDivLoss = lossOf(F.klDiv);
