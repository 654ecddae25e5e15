/** The fast paths that `nn.MultiheadAttention` and `nn.TransformerEncoderLayer` take in evaluation. */
import { dtypes } from "../../../kernels/dtype";
import type { View } from "../../../kernels/primitives";
import { NotSupported } from "../call";
import { defineOp } from "../definition";
import type { Primitives } from "../lowering/builder";
import { fusedGeluOf } from "../lowering/gelu";
import { meanOver, normalised, statisticsOf } from "../lowering/normalisation";
import { linearOf } from "../lowering/products";
import { alignedMask, softmaxOf } from "../lowering/softmax";
import { narrow, squeeze, transpose } from "../lowering/views";
import { type Arguments, bool, float, int, optional, tensor, withDefault } from "../parameters";
import { requireFloat } from "../promotion";

const projections = {
  embed_dim: int,
  num_heads: int,
  qkv_weight: tensor,
  qkv_bias: tensor,
  proj_weight: tensor,
  proj_bias: tensor,
};

type Heads = Arguments<typeof projections> & { mask: View | null; mask_type: number | null };

/** The inputs are the query, key and value. Any mask counts as bool, and hides where it is set. */
function multiHeadAttention(inputs: readonly View[], given: Heads, p: Primitives) {
  const { embed_dim: size, num_heads: heads, mask } = given;
  const width = size / heads;
  const [query, key, value] = inputs.map((x, i) => {
    const [weight, bias] = [given.qkv_weight, given.qkv_bias].map((all) =>
      narrow(all, 0, i * size, size),
    );
    const split = p.reshape(linearOf(x, weight, bias, p), [x.shape[0], x.shape[1], heads, width]);
    return transpose(split, 1, 2);
  });
  const scores = p.matmulTransposed(p.mul(query, 1 / Math.sqrt(width)), key);
  const hidden = mask && alignedMask(mask, given.mask_type, scores, p);
  const weights = softmaxOf(hidden ? p.where(hidden, -Infinity, scores) : scores, -1, p);
  const joined = p.reshape(transpose(p.matmul(weights, value), 1, 2), inputs[0].shape);
  return { output: linearOf(joined, given.proj_weight, given.proj_bias, p), weights };
}

export const nativeMultiHeadAttention = defineOp({
  name: "aten._native_multi_head_attention.default",
  args: {
    query: tensor,
    key: tensor,
    value: tensor,
    ...projections,
    mask: optional(tensor),
    need_weights: withDefault(bool, true),
    average_attn_weights: withDefault(bool, true),
    mask_type: optional(int),
  },
  dtype: ({ query }) => requireFloat(query.dtype),
  lower(args, p) {
    const { output, weights } = multiHeadAttention([args.query, args.key, args.value], args, p);
    if (!args.need_weights) return output;
    return [output, args.average_attn_weights ? squeeze(meanOver(weights, [1], p), [1]) : weights];
  },
});

export const encoderLayer = defineOp({
  name: "aten._transformer_encoder_layer_fwd.default",
  args: {
    src: tensor,
    ...projections,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    norm_weight_1: tensor,
    norm_bias_1: tensor,
    norm_weight_2: tensor,
    norm_bias_2: tensor,
    ffn_weight_1: tensor,
    ffn_bias_1: tensor,
    ffn_weight_2: tensor,
    ffn_bias_2: tensor,
    mask: optional(tensor),
    mask_type: optional(int),
  },
  dtype: ({ src }) => requireFloat(src.dtype),
  lower(args, p) {
    if (dtypes[p.dtype].bytes === 2) {
      throw new NotSupported(
        "dtype",
        "In 16 bits, rounding could explain any result of a whole layer.",
      );
    }
    function residual(x: View, block: (input: View) => View, weight: View, bias: View): View {
      const norm = (y: View) => normalised(y, statisticsOf(y, [2], args.eps, p), weight, bias, p);
      return args.norm_first ? p.add(x, block(norm(x))) : norm(p.add(x, block(x)));
    }
    function feedForward(x: View): View {
      const hidden = linearOf(x, args.ffn_weight_1, args.ffn_bias_1, p);
      const active = args.use_gelu ? fusedGeluOf(hidden, args.src, p) : p.maximum(hidden, 0);
      return linearOf(active, args.ffn_weight_2, args.ffn_bias_2, p);
    }
    const attention = (x: View) => multiHeadAttention([x, x, x], args, p).output;
    const attended = residual(args.src, attention, args.norm_weight_1, args.norm_bias_1);
    return residual(attended, feedForward, args.norm_weight_2, args.norm_bias_2);
  },
});
