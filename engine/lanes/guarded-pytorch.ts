/**
 * PyTorch for a trace that a stranger may have written. Only ops that are known to compute on their
 * tensors reach it. The probe's `replay/guard.py` decides again, from the op's schema.
 */
import { NotSupported } from "../ops/call";
import { opTable } from "../ops/table";
import { PyTorch } from "../python/pytorch";
import type { Answer, ServerRequest } from "../python/replay-server";

/** ATen's numeric ops that the engine lacks. Each stands for its in-place and backward forms too. */
const FURTHER_OPS = new Set(
  `_add_relu _aminmax _cdist _cdist_forward _cholesky_solve_helper _chunk_cat _conv_depthwise2d
  _ctc_loss _cudnn_ctc_loss _cudnn_rnn _dirichlet_grad _efficient_attention
  _efficient_attention_forward _embedding_bag _embedding_bag_dense _embedding_bag_forward_only
  _embedding_bag_per_sample_weights _fft_c2c _fft_c2r _fft_r2c _flash_attention
  _flash_attention_forward _fused_adagrad _grouped_mm _is_all_true _is_any_true _logcumsumexp
  _masked_scale _mps_convolution _mps_convolution_transpose _pack_padded_sequence _pdist
  _pdist_forward _scaled_mm _segment_reduce _slow_conv2d _slow_conv2d_forward _stack
  _standard_gamma_grad _thnn_fused_gru_cell _thnn_fused_lstm_cell _transform_bias_rescale_qkv
  _trilinear _unique _weight_int8pack_mm affine_grid_generator angle bartlett_window blackman_window
  block_diag channel_shuffle cholesky cholesky_inverse cholesky_solve conv_depthwise3d conv_tbc
  cudnn_affine_grid_generator cudnn_convolution_transpose cudnn_grid_sampler digamma dist
  embedding_renorm fft_fftfreq fft_rfftfreq frexp gcd geqrf grid_sampler_2d grid_sampler_3d
  hamming_window hann_window histc histogram i0 igamma igammac kaiser_window lcm ldexp lgamma
  logcumsumexp lu_unpack mkldnn_convolution mkldnn_rnn_layer mode multi_margin_loss
  multilabel_margin_loss multilabel_margin_loss_forward mvlgamma nanmedian nextafter nonzero_static
  ormqr polygamma range renorm rot90 segment_reduce slow_conv3d_forward slow_conv_dilated2d
  slow_conv_dilated3d slow_conv_transpose2d slow_conv_transpose3d triangular_solve
  unique_dim_consecutive`.split(/\s+/),
);
const FURTHER_FAMILIES =
  /^_?(linalg_|special_|foreach_|upsample_|scaled_dot_product_|fake_quantize_|(adaptive_|fractional_)?(avg|max)_(un)?pool\dd)/;
const ATEN_NAME = /^aten\.(\w+)\.\w+$/;

export function onlyComputes(name: string): boolean {
  const packet = ATEN_NAME.exec(name)?.[1];
  if (packet === undefined) return false;
  const stem = packet.replace(/(_backward|_)$/, "");
  return opTable.has(name) || FURTHER_OPS.has(stem) || FURTHER_FAMILIES.test(stem);
}

export class GuardedPyTorch extends PyTorch {
  override async ask(
    request: ServerRequest,
    contents?: Uint8Array[],
    seconds?: number,
  ): Promise<Answer> {
    if (request.t === "replay" && !onlyComputes(request.name)) {
      throw new NotSupported("op", "It is not known to only compute, so a replay never runs it.");
    }
    return super.ask(request, contents, seconds);
  }
}
