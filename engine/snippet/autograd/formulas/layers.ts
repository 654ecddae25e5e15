/** Convolution, pooling, resampling, norms and attention. */
import type { Tensor } from "../../api/tensor";
import { aten, dispatch, type Keywords, type OpArgument } from "../../runtime/dispatch";
import { type Formulas, joint, type Saved, unary } from "../formula";

const AFFINE = ["self", "weight", "bias"];
const CONVOLUTION = "stride padding dilation transposed output_padding groups";
const MAX_POOL = "kernel_size stride padding dilation ceil_mode";
const AVERAGE_POOL = "kernel_size stride padding ceil_mode count_include_pad divisor_override";

const pick = (saved: Saved, names: string) => names.split(" ").map((name) => saved[name]);

function backwardOf(name: string, args: readonly OpArgument[], kwargs?: Keywords) {
  return dispatch(`aten.${name}_backward.default`, args, kwargs).outputs;
}

function upsampling(name: string, parameters: string) {
  return unary((saved) => {
    const sizes = [saved.output_size, saved.self.shape];
    return backwardOf(name, [saved.g, ...sizes, ...pick(saved, parameters)])[0];
  }, `output_size ${parameters}`);
}

export const layers: Formulas = {
  convolution: joint(`self weight bias ${CONVOLUTION}`, AFFINE, (saved, mask) => {
    const { g, self, weight, bias } = saved;
    const biasSizes = (bias as Tensor | undefined)?.shape ?? [0];
    return backwardOf("convolution", [
      g,
      self,
      weight,
      biasSizes,
      ...pick(saved, CONVOLUTION),
      mask,
    ]);
  }),
  max_pool2d_with_indices: unary((saved) => {
    const args = [saved.g, saved.self, ...pick(saved, MAX_POOL), saved.results[1]];
    return backwardOf("max_pool2d_with_indices", args)[0];
  }, MAX_POOL),
  avg_pool2d: unary(
    (saved) => backwardOf("avg_pool2d", [saved.g, saved.self, ...pick(saved, AVERAGE_POOL)])[0],
    AVERAGE_POOL,
  ),
  _adaptive_avg_pool2d: unary(({ g, self }) =>
    aten("_adaptive_avg_pool2d_backward.default", [g, self]),
  ),
  upsample_nearest1d: upsampling("upsample_nearest1d", "scales"),
  upsample_nearest2d: upsampling("upsample_nearest2d", "scales_h scales_w"),
  upsample_linear1d: upsampling("upsample_linear1d", "align_corners scales"),
  upsample_bilinear2d: upsampling("upsample_bilinear2d", "align_corners scales_h scales_w"),
  native_layer_norm: joint("self shape weight bias eps", AFFINE, (saved, mask) => {
    const { g, self, shape, results, weight, bias } = saved;
    return backwardOf("native_layer_norm", [
      g,
      self,
      shape,
      ...results.slice(1),
      weight,
      bias,
      mask,
    ]);
  }),
  native_batch_norm: joint(
    "self weight bias running_mean running_var training momentum eps",
    AFFINE,
    (saved, mask) => {
      const { g, self, weight, results, training, eps } = saved;
      // In training they are not read, and a later forward pass may have updated them.
      const running = training ? [null, null] : pick(saved, "running_mean running_var");
      const args = [g, self, weight, ...running, results[1], results[2], training, eps, mask];
      return backwardOf("native_batch_norm", args);
    },
  ),
  native_group_norm: joint("self weight bias N C HxW group eps", AFFINE, (saved, mask) => {
    const { g, self, results } = saved;
    const rest = pick(saved, "weight N C HxW group");
    return backwardOf("native_group_norm", [
      g.contiguous(),
      self,
      ...results.slice(1),
      ...rest,
      mask,
    ]);
  }),
  _scaled_dot_product_flash_attention_for_cpu: joint(
    "query key value dropout_p is_causal",
    ["query", "key", "value"],
    ({ g, query, key, value, results, dropout_p = 0, is_causal = false, attn_mask, scale }) =>
      backwardOf(
        "_scaled_dot_product_flash_attention_for_cpu",
        [g, query, key, value, ...results, dropout_p, is_causal],
        { attn_mask, scale },
      ),
  ),
};
