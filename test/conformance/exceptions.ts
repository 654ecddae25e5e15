/** The checks that are known not to be `identical` or `rounding`, each with its cause. */
export interface Exception {
  op: RegExp;
  /** Matched against the dtypes of the op's inputs and results, joined by spaces. */
  dtype?: RegExp;
  /** Matched against the check's note. */
  note?: RegExp;
  /**
   * `pytorch`: its result is inaccurate, so `diverged` with `off: "recorded"` is the right verdict.
   * `engine`: a limit of ours, which counts against the share that passes.
   */
  blame: "pytorch" | "engine";
  cause: string;
}

export const exceptions: Exception[] = [
  {
    op: /^aten\.((reflection|replication)_pad\dd_backward|unfold_backward|index_reduce_?)\./,
    dtype: /float16/,
    blame: "pytorch",
    cause: "it adds the terms that meet in one element in 16 bits, rounding after each",
  },
  {
    op: /^aten\.soft_margin_loss\./,
    dtype: /\bfloat16/,
    blame: "pytorch",
    cause: "soft_margin_loss stores an exponential in float16, where it overflows from 11.1 on",
  },
  {
    op: /^aten\.nll_loss(2d)?_forward\./,
    dtype: /float16/,
    blame: "pytorch",
    cause: "nll_loss sums its losses and weights in 16 bits on the CPU",
  },
  {
    op: /^aten\.hard(sigmoid|swish)(_|_backward)?\./,
    dtype: /float64/,
    blame: "pytorch",
    cause: "hardsigmoid and hardswish multiply by a float32 sixth, also in float64",
  },
  {
    op: /^aten\.(convolution(_backward)?|col2im)\./,
    dtype: /float16/,
    blame: "pytorch",
    cause: "col2im, behind transposed convolution and input gradients, adds windows in 16 bits",
  },
  {
    op: /^aten\.(avg_pool[23]d_backward|_adaptive_avg_pool(3d|[23]d_backward)|max_pool[23]d_with_indices_backward)\./,
    dtype: /float16/,
    blame: "pytorch",
    cause: "these pooling kernels add in 16 bits",
  },
  {
    op: /^aten\.upsample_bilinear2d\./,
    dtype: /^uint8$/,
    blame: "engine",
    cause: "uint8 images are interpolated in fixed point, which the engine leaves unchecked",
  },
  {
    op: /^aten\.native_batch_norm_backward\./,
    dtype: /float16/,
    blame: "pytorch",
    cause: "CUDA's own batch norm gradient rounds its partial sums to 16 bits",
  },
  {
    op: /^aten\._addmm_activation\./,
    dtype: /^float32$/,
    blame: "pytorch",
    cause: "the GELU that CUDA fuses into a product is tens of ULPs off in float32",
  },
  {
    op: /^aten\._fused_sgd_\./,
    dtype: /float16/,
    blame: "pytorch",
    cause: "fused SGD on the CPU leaves 16-bit parameters unchanged, but for the last few elements",
  },
  {
    op: /^aten\.(cumsum|scatter_add|scatter_reduce|index_add|embedding_dense_backward|nansum)_?\./,
    dtype: /float16/,
    blame: "pytorch",
    cause:
      "its scans on CUDA, its scattered sums and nansum over separate dimensions keep a 16-bit running total",
  },
  {
    op: /^aten\.(remainder|fmod|floor_divide|div)_?\./,
    dtype: /^u?int\d+$/,
    note: /division by zero/,
    blame: "engine",
    cause:
      "an integer divided by zero is unchecked: the CPU raises, and CUDA's result is undefined",
  },
  {
    op: /^aten\.(fmod|remainder)_?\./,
    dtype: /^bfloat16$/,
    blame: "pytorch",
    cause: "its vectorised fmod on the CPU gives NaN where the quotient would overflow",
  },
];
