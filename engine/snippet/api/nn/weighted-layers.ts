/** The layers whose weights are drawn at random, in the order that PyTorch draws them. */
import { elementCount } from "../../../../kernels/layout";
import { bind } from "../../runtime/options";
import { empty } from "../creation";
import type { Tensor } from "../tensor";
import type { Device, Dtype, Shape } from "../types";
import * as F from "./functional";
import { perDimension, type Sizes } from "./functional/arguments";
import * as init from "./init";
import { Module } from "./module";
import { Parameter } from "./parameter";

export interface PlacementOptions {
  dtype?: Dtype;
  device?: Device;
}

export interface LinearOptions extends PlacementOptions {
  /** On by default. */
  bias?: boolean;
}

function drawnWeights(shape: Shape, outputs: number, options: LinearOptions) {
  const { bias = true, ...placement } = options;
  const weight = init.kaimingUniform_(new Parameter(empty(shape, placement)), { a: Math.sqrt(5) });
  const fanIn = elementCount(shape.slice(1));
  const bound = fanIn > 0 ? 1 / Math.sqrt(fanIn) : 0;
  const offsets = bias
    ? init.uniform_(new Parameter(empty([outputs], placement)), -bound, bound)
    : null;
  return [weight, offsets] as const;
}

/** `input @ weight.t() + bias`, over the last dimension. */
export class Linear extends Module {
  /** [outFeatures, inFeatures]. */
  weight: Parameter;
  bias: Parameter | null;

  constructor(
    readonly inFeatures: number,
    readonly outFeatures: number,
    options?: LinearOptions,
  ) {
    super();
    const given = bind<LinearOptions>("Linear", [options], ["bias"], ["dtype", "device"]);
    [this.weight, this.bias] = drawnWeights([outFeatures, inFeatures], outFeatures, given);
  }

  forward(input: Tensor): Tensor {
    return F.linear(input, this.weight, this.bias);
  }
}

interface ConvolutionKind {
  name: string;
  rank: number;
  isTransposed?: boolean;
}

class Convolution<Options extends F.ConvOptions> extends Module {
  weight: Parameter;
  bias: Parameter | null;
  protected readonly options: Options;

  constructor(
    { name, rank, isTransposed }: ConvolutionKind,
    [inChannels, outChannels, kernelSize]: [number, number, Sizes],
    options?: Options & LinearOptions,
  ) {
    super();
    const keywords = ["padding", "dilation", "groups", "bias", "dtype", "device"] as const;
    type Given = F.ConvTransposeOptions & LinearOptions;
    const all = isTransposed ? [...keywords, "outputPadding" as const] : keywords;
    const { bias, dtype, device, ...rest } = bind<Given>(name, [options], ["stride"], all);
    const { groups = 1 } = rest;
    if (inChannels % groups !== 0 || outChannels % groups !== 0) {
      throw new RangeError(`${name}: groups (${groups}) must divide both numbers of channels.`);
    }
    const channels = isTransposed
      ? [inChannels, outChannels / groups]
      : [outChannels, inChannels / groups];
    const shape = [...channels, ...perDimension(`${name}: kernelSize`, kernelSize, rank)];
    [this.weight, this.bias] = drawnWeights(shape, outChannels, { bias, dtype, device });
    this.options = rest as Options;
  }
}

/** Convolves [batch, inChannels, length]. */
export class Conv1d extends Convolution<F.ConvOptions> {
  constructor(
    inChannels: number,
    outChannels: number,
    kernelSize: Sizes,
    options?: F.ConvOptions & LinearOptions,
  ) {
    super({ name: "Conv1d", rank: 1 }, [inChannels, outChannels, kernelSize], options);
  }

  forward(input: Tensor): Tensor {
    return F.conv1d(input, this.weight, this.bias, this.options);
  }
}

/** Convolves [batch, inChannels, height, width]. */
export class Conv2d extends Convolution<F.ConvOptions> {
  constructor(
    inChannels: number,
    outChannels: number,
    kernelSize: Sizes,
    options?: F.ConvOptions & LinearOptions,
  ) {
    super({ name: "Conv2d", rank: 2 }, [inChannels, outChannels, kernelSize], options);
  }

  forward(input: Tensor): Tensor {
    return F.conv2d(input, this.weight, this.bias, this.options);
  }
}

/** The transpose of `Conv2d`, which enlarges an image at a stride above 1. */
export class ConvTranspose2d extends Convolution<F.ConvTransposeOptions> {
  constructor(
    inChannels: number,
    outChannels: number,
    kernelSize: Sizes,
    options?: F.ConvTransposeOptions & LinearOptions,
  ) {
    const kind = { name: "ConvTranspose2d", rank: 2, isTransposed: true };
    super(kind, [inChannels, outChannels, kernelSize], options);
  }

  forward(input: Tensor): Tensor {
    return F.convTranspose2d(input, this.weight, this.bias, this.options);
  }
}

/** A table of vectors, looked up by integers. */
export class Embedding extends Module {
  /** [numEmbeddings, embeddingDim]. */
  weight: Parameter;
  readonly paddingIdx: number | undefined;

  constructor(
    numEmbeddings: number,
    embeddingDim: number,
    options?: F.EmbeddingOptions & PlacementOptions,
  ) {
    super();
    type Given = F.EmbeddingOptions & PlacementOptions;
    const { paddingIdx, ...placement } = bind<Given>(
      "Embedding",
      [options],
      ["paddingIdx"],
      ["dtype", "device"],
    );
    this.weight = init.normal_(new Parameter(empty([numEmbeddings, embeddingDim], placement)));
    this.paddingIdx = paddingIdx;
    if (paddingIdx !== undefined) this.weight.detach().select(0, paddingIdx).zero_();
  }

  forward(input: Tensor): Tensor {
    return F.embedding(input, this.weight, { paddingIdx: this.paddingIdx });
  }
}
