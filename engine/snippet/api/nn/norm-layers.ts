import { handleOf, shown } from "../../runtime/handles";
import { bind } from "../../runtime/options";
import { ones, zeros } from "../creation";
import type { Tensor } from "../tensor";
import type { Shape } from "../types";
import * as F from "./functional";
import type { Sizes } from "./functional/arguments";
import { BuiltInModule } from "./module";
import { Parameter } from "./parameter";
import type { PlacementOptions } from "./weighted-layers";

interface NormLayerOptions extends PlacementOptions {
  /** Added to the variance. */
  eps?: number;
}

export interface GroupNormOptions extends NormLayerOptions {
  /** Learns a weight and a bias for each channel. On by default. */
  affine?: boolean;
}

export interface BatchNormOptions extends GroupNormOptions {
  /** Each batch's share in the running statistics, 0.1 by default. */
  momentum?: number;
  /** Keeps running statistics for `eval`. On by default. */
  trackRunningStats?: boolean;
}

export interface RMSNormOptions extends NormLayerOptions {
  /** Learns a weight for each element. On by default. */
  elementwiseAffine?: boolean;
}

export interface LayerNormOptions extends RMSNormOptions {
  /** Learns a bias too. On by default. */
  bias?: boolean;
}

type AnyOptions = BatchNormOptions & LayerNormOptions;

function normOptions(name: string, options: unknown, ...keywords: (keyof AnyOptions)[]) {
  return bind<AnyOptions>(name, [options], ["eps"], [...keywords, "dtype", "device"]);
}

class Norm extends BuiltInModule {
  weight: Parameter | null;
  bias: Parameter | null;
  eps: number | undefined;

  constructor(
    shape: Shape,
    { affine, elementwiseAffine, bias = true, eps, dtype, device }: AnyOptions,
  ) {
    super();
    const isAffine = affine ?? elementwiseAffine ?? true;
    this.weight = isAffine ? new Parameter(ones(shape, { dtype, device })) : null;
    this.bias = isAffine && bias ? new Parameter(zeros(shape, { dtype, device })) : null;
    this.eps = eps;
  }
}

class BatchNorm extends Norm {
  runningMean: Tensor | null = null;
  runningVar: Tensor | null = null;
  numBatchesTracked: Tensor | null = null;
  momentum: number;
  readonly #ranks: readonly number[];

  constructor(ranks: readonly number[], numFeatures: number, options?: BatchNormOptions) {
    const given = normOptions("BatchNorm", options, "momentum", "affine", "trackRunningStats");
    super([numFeatures], given);
    const { momentum = 0.1, trackRunningStats = true, dtype, device } = given;
    this.#ranks = ranks;
    this.momentum = momentum;
    if (!trackRunningStats) return;
    this.registerBuffer("runningMean", zeros([numFeatures], { dtype, device }));
    this.registerBuffer("runningVar", ones([numFeatures], { dtype, device }));
    this.registerBuffer("numBatchesTracked", zeros([], { dtype: "int64", device }));
  }

  forward(input: Tensor): Tensor {
    const { shape } = handleOf(input);
    if (!this.#ranks.includes(shape.length)) {
      const ranks = this.#ranks.join(" or ");
      throw new RangeError(
        `This batch norm takes ${ranks} dimensions, not the shape ${shown(shape)}.`,
      );
    }
    if (this.training) this.numBatchesTracked?.add_(1);
    const { weight, bias, momentum, eps, runningMean, runningVar } = this;
    const training = this.training || !runningMean;
    return F.batchNorm(input, runningMean, runningVar, { weight, bias, training, momentum, eps });
  }
}

/** Normalises each feature of [batch, features] or [batch, features, length] across the batch. */
export class BatchNorm1d extends BatchNorm {
  constructor(numFeatures: number, options?: BatchNormOptions) {
    super([2, 3], numFeatures, options);
  }
}

/** Normalises each channel of [batch, channels, height, width] across the batch. */
export class BatchNorm2d extends BatchNorm {
  constructor(numFeatures: number, options?: BatchNormOptions) {
    super([4], numFeatures, options);
  }
}

/** Normalises the last dimensions, of `normalizedShape`. */
export class LayerNorm extends Norm {
  constructor(
    readonly normalizedShape: Sizes,
    options?: LayerNormOptions,
  ) {
    super([normalizedShape].flat(), normOptions("LayerNorm", options, "elementwiseAffine", "bias"));
  }

  forward(input: Tensor): Tensor {
    return F.layerNorm(input, this.normalizedShape, this.weight, this.bias, { eps: this.eps });
  }
}

/** Divides the last dimensions, of `normalizedShape`, by their root mean square. */
export class RMSNorm extends Norm {
  constructor(
    readonly normalizedShape: Sizes,
    options?: RMSNormOptions,
  ) {
    const given = normOptions("RMSNorm", options, "elementwiseAffine");
    super([normalizedShape].flat(), { ...given, bias: false });
  }

  forward(input: Tensor): Tensor {
    return F.rmsNorm(input, this.normalizedShape, this.weight, { eps: this.eps });
  }
}

/** Normalises each sample's channels in `numGroups` groups. */
export class GroupNorm extends Norm {
  constructor(
    readonly numGroups: number,
    numChannels: number,
    options?: GroupNormOptions,
  ) {
    super([numChannels], normOptions("GroupNorm", options, "affine"));
  }

  forward(input: Tensor): Tensor {
    return F.groupNorm(input, this.numGroups, this.weight, this.bias, { eps: this.eps });
  }
}
