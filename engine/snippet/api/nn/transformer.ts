import { handleOf, shown } from "../../runtime/handles";
import { bind } from "../../runtime/options";
import { empty, zeros } from "../creation";
import type { Tensor } from "../tensor";
import * as F from "./functional";
import { oneOf } from "./functional/arguments";
import * as init from "./init";
import { BuiltInModule } from "./module";
import { LayerNorm } from "./norm-layers";
import { Parameter } from "./parameter";
import { Dropout } from "./plain-layers";
import { Linear, type LinearOptions } from "./weighted-layers";

export interface MultiheadAttentionOptions extends LinearOptions {
  /** The probability of dropping each attention weight while training. */
  dropout?: number;
  /** Takes [batch, positions, features], not [positions, batch, features]. */
  batchFirst?: boolean;
}

export interface AttendOptions {
  /** [queries, keys] or [batch * heads, queries, keys]. True hides a key; floats are added. */
  attnMask?: Tensor;
  /** [batch, keys]. True hides a key; floats are added. */
  keyPaddingMask?: Tensor;
  /** Also returns the attention weights. On by default. */
  needWeights?: boolean;
  /** Averages those over the heads. On by default. */
  averageAttnWeights?: boolean;
  /** Hides later keys. With `attnMask`, it says that the mask does just that. */
  isCausal?: boolean;
}

function additive(mask: Tensor, { dtype, device }: Tensor): Tensor {
  if (handleOf(mask).dtype !== "bool") return mask;
  return zeros(mask.shape, { dtype, device }).maskedFill_(mask, -Infinity);
}

/** One mask to add to scores of [batch, heads, queries, keys]. */
function mergedMask(q: Tensor, k: Tensor, options: AttendOptions): Tensor | undefined {
  const [batch, heads, queries] = q.shape;
  const keys = k.shape[2];
  const causal = () => q.newOnes([queries, keys], { dtype: "bool" }).triu(1);
  const given = options.attnMask ?? (options.isCausal ? causal() : undefined);
  const leading = given?.dim() === 3 ? [batch, heads] : [1, 1];
  const positions = given && additive(given, q).reshape([...leading, queries, keys]);
  if (!options.keyPaddingMask) return positions;
  const padding = additive(options.keyPaddingMask, q).reshape([batch, 1, 1, keys]);
  return positions?.add(padding) ?? padding;
}

/** Attention in `numHeads` heads, between learnt projections. */
export class MultiheadAttention extends BuiltInModule {
  /** The projections of query, key and value, one after another. */
  inProjWeight: Parameter;
  inProjBias: Parameter | null;
  outProj: Linear;
  dropout: number;
  readonly batchFirst: boolean;

  constructor(
    readonly embedDim: number,
    readonly numHeads: number,
    options?: MultiheadAttentionOptions,
  ) {
    super();
    const keywords = ["bias", "batchFirst", "dtype", "device"] as const;
    const given = bind<MultiheadAttentionOptions>(
      "MultiheadAttention",
      [options],
      ["dropout"],
      keywords,
    );
    const { bias = true, dropout = 0, batchFirst = false, ...placement } = given;
    if (embedDim % numHeads !== 0) {
      throw new RangeError(
        `MultiheadAttention: ${numHeads} heads do not divide ${embedDim} features.`,
      );
    }
    this.dropout = dropout;
    this.batchFirst = batchFirst;
    this.outProj = new Linear(embedDim, embedDim, { bias, ...placement });
    this.inProjWeight = init.xavierUniform_(
      new Parameter(empty([3 * embedDim, embedDim], placement)),
    );
    this.inProjBias = bias ? new Parameter(zeros([3 * embedDim], placement)) : null;
    if (this.outProj.bias) init.zeros_(this.outProj.bias);
  }

  /** Each as [batch, heads, positions, features]. */
  #project(inputs: readonly Tensor[]): Tensor[] {
    const positionsFirst = (x: Tensor) => {
      const { shape } = handleOf(x);
      if (shape.length === 2) return x.unsqueeze(1);
      if (shape.length === 3) return this.batchFirst ? x.transpose(0, 1) : x;
      throw new RangeError(
        `MultiheadAttention takes 2 or 3 dimensions, not the shape ${shown(shape)}.`,
      );
    };
    const part = (x: Tensor, i: number) => x.narrow(0, i * this.embedDim, this.embedDim);
    const { inProjWeight: weight, inProjBias: bias } = this;
    const projected = inputs.every((x) => x === inputs[0])
      ? F.linear(positionsFirst(inputs[0]), weight, bias).chunk(3, -1)
      : inputs.map((x, i) => F.linear(positionsFirst(x), part(weight, i), bias && part(bias, i)));
    return projected.map((x) => x.unflatten(2, [this.numHeads, -1]).permute([1, 2, 0, 3]));
  }

  /** The output and, unless `needWeights` is off, the attention weights. */
  forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    options?: AttendOptions,
  ): [output: Tensor, weights: Tensor | null] {
    const keywords = [
      "attnMask",
      "keyPaddingMask",
      "needWeights",
      "averageAttnWeights",
      "isCausal",
    ] as const;
    const given = bind<AttendOptions>("MultiheadAttention", [options], [], keywords);
    const [q, k, v] = this.#project([query, key, value]);
    const attnMask = mergedMask(q, k, given);
    const dropoutP = this.training ? this.dropout : 0;
    let weights = null;
    if (given.needWeights ?? true) {
      const scores = q.mul(Math.sqrt(1 / q.shape[3])).matmul(k.transpose(-2, -1));
      weights = F.dropout((attnMask ? scores.add(attnMask) : scores).softmax(-1), dropoutP);
    }
    const heads =
      weights?.matmul(v) ?? F.scaledDotProductAttention(q, k, v, { attnMask, dropoutP });
    const output = this.outProj.forward(heads.permute([2, 0, 1, 3]).flatten(2).contiguous());
    if (given.averageAttnWeights ?? true) weights = weights && weights.mean(1);
    if (query.dim() === 2) return [output.squeeze(1), weights && weights.squeeze(0)];
    return [this.batchFirst ? output.transpose(0, 1) : output, weights];
  }
}

export interface TransformerEncoderLayerOptions extends MultiheadAttentionOptions {
  /** The width of the hidden layer, 2048 by default. */
  dimFeedforward?: number;
  /** The probability of each dropout, 0.1 by default. */
  dropout?: number;
  /** "relu" by default. */
  activation?: "relu" | "gelu" | ((input: Tensor) => Tensor);
  layerNormEps?: number;
  /** Normalises before each block, not after it. */
  normFirst?: boolean;
}

export interface EncodeOptions {
  /** [positions, positions]. True hides a position; floats are added. */
  srcMask?: Tensor;
  /** [batch, positions]. True hides a position. */
  srcKeyPaddingMask?: Tensor;
  /** Hides later positions. */
  isCausal?: boolean;
}

/** Self-attention, then a feed-forward network, each with a residual and a layer norm. */
export class TransformerEncoderLayer extends BuiltInModule {
  selfAttn: MultiheadAttention;
  linear1: Linear;
  dropout: Dropout;
  linear2: Linear;
  norm1: LayerNorm;
  norm2: LayerNorm;
  activation: (input: Tensor) => Tensor;
  readonly normFirst: boolean;

  constructor(dModel: number, nhead: number, options?: TransformerEncoderLayerOptions) {
    super();
    const given = bind<TransformerEncoderLayerOptions>(
      "TransformerEncoderLayer",
      [options],
      ["dimFeedforward"],
      [
        "dropout",
        "activation",
        "layerNormEps",
        "batchFirst",
        "normFirst",
        "bias",
        "dtype",
        "device",
      ],
    );
    const { dimFeedforward = 2048, dropout = 0.1, activation = "relu", batchFirst } = given;
    const shared = { bias: given.bias, dtype: given.dtype, device: given.device };
    this.selfAttn = new MultiheadAttention(dModel, nhead, { dropout, batchFirst, ...shared });
    this.linear1 = new Linear(dModel, dimFeedforward, shared);
    this.dropout = new Dropout(dropout);
    this.linear2 = new Linear(dimFeedforward, dModel, shared);
    this.norm1 = new LayerNorm(dModel, { eps: given.layerNormEps, ...shared });
    this.norm2 = new LayerNorm(dModel, { eps: given.layerNormEps, ...shared });
    this.activation =
      typeof activation === "function"
        ? activation
        : F[oneOf("activation", activation, ["relu", "gelu"])];
    this.normFirst = given.normFirst ?? false;
  }

  forward(src: Tensor, options?: EncodeOptions): Tensor {
    const given = bind<EncodeOptions>(
      "TransformerEncoderLayer",
      [options],
      ["srcMask"],
      ["srcKeyPaddingMask", "isCausal"],
    );
    const { srcMask: attnMask, srcKeyPaddingMask: keyPaddingMask, isCausal } = given;
    const masks = { attnMask, keyPaddingMask, isCausal, needWeights: false };
    const attend = (x: Tensor) => this.selfAttn.forward(x, x, x, masks)[0];
    const feed = (x: Tensor) =>
      this.linear2.forward(this.dropout.forward(this.activation(this.linear1.forward(x))));
    const residual = (x: Tensor, block: typeof feed, norm: LayerNorm) =>
      this.normFirst
        ? x.add(this.dropout.forward(block(norm.forward(x))))
        : norm.forward(x.add(this.dropout.forward(block(x))));
    return residual(residual(src, attend, this.norm1), feed, this.norm2);
  }
}
