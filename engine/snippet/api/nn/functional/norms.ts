import { floatFormats, ulp } from "../../../../../kernels/float-format";
import { elementCount, sameShape } from "../../../../../kernels/layout";
import { autocastAs } from "../../../autograd/precision";
import { aten } from "../../../runtime/dispatch";
import { handleOf } from "../../../runtime/handles";
import { bind } from "../../../runtime/options";
import { refuse } from "../../../runtime/refusal";
import type { Tensor } from "../../tensor";
import type { Dims } from "../../types";
import type { Sizes } from "./arguments";

export interface NormOptions {
  /** Multiplies the result. */
  weight?: Tensor | null;
  /** Is added last. */
  bias?: Tensor | null;
  /** Added to the variance, 1e-5 by default. */
  eps?: number;
}

export interface BatchNormOptions extends NormOptions {
  /** Uses the batch's own statistics, and updates the running ones. */
  training?: boolean;
  /** The batch's share in that update, 0.1 by default. */
  momentum?: number;
}

type NormArguments<Options> = [
  weight?: Tensor | null | Options,
  bias?: Tensor | null | Options,
  options?: Options,
];

const AFFINE = ["weight", "bias"] as const;

/** Brings the last dimensions, of `normalizedShape`, to mean 0 and variance 1. */
export function layerNorm(
  input: Tensor,
  normalizedShape: Sizes,
  ...rest: NormArguments<NormOptions>
): Tensor {
  const { weight, bias, eps = 1e-5 } = bind<NormOptions>("layerNorm", rest, AFFINE, ["eps"]);
  return aten("native_layer_norm.default", [input, [normalizedShape].flat(), weight, bias, eps]);
}

/** Brings each sample's groups of channels to mean 0 and variance 1. */
export function groupNorm(
  input: Tensor,
  numGroups: number,
  ...rest: NormArguments<NormOptions>
): Tensor {
  const { weight, bias, eps = 1e-5 } = bind<NormOptions>("groupNorm", rest, AFFINE, ["eps"]);
  const [batch, channels, ...spatial] = handleOf(input).shape;
  if (channels === undefined)
    refuse("group_norm.default", "it takes [batch, channels, ...]", { input });
  const sizes = [batch, channels, elementCount(spatial), numGroups];
  return aten("native_group_norm.default", [input.contiguous(), weight, bias, ...sizes, eps]);
}

/** Brings each channel to mean 0 and variance 1 across the batch. */
export function batchNorm(
  input: Tensor,
  runningMean: Tensor | null,
  runningVar: Tensor | null,
  ...rest: NormArguments<BatchNormOptions>
): Tensor {
  const given = bind<BatchNormOptions>("batchNorm", rest, AFFINE, ["training", "momentum", "eps"]);
  const { weight, bias, training = false, momentum = 0.1, eps = 1e-5 } = given;
  if (training && elementCount(handleOf(input).shape.toSpliced(1, 1)) === 1) {
    const problem = "training needs more than one value per channel: use a larger batch, or eval()";
    refuse("batch_norm.default", problem, { input });
  }
  const args = [input, weight, bias, runningMean, runningVar, training, momentum, eps];
  return aten("native_batch_norm.default", args);
}

type RmsNormOptions = Omit<NormOptions, "bias">;

/** Divides the last dimensions by their root mean square. `eps` is the precision's by default. */
export function rmsNorm(
  input: Tensor,
  normalizedShape: Sizes,
  ...rest: [weight?: Tensor | null | RmsNormOptions, options?: RmsNormOptions]
): Tensor {
  const given = bind<RmsNormOptions>("rmsNorm", rest, ["weight"], ["eps"]);
  const shape = [normalizedShape].flat();
  if (!sameShape(handleOf(input).shape.slice(-shape.length), shape)) {
    refuse("rms_norm.default", `the input's shape must end in [${shape.join(", ")}]`, { input });
  }
  return autocastAs("rms_norm", [input, given.weight], ([x, weight]) => {
    const dtype = x.dtype === "float64" ? "float64" : "float32";
    const wide = x.to(dtype);
    const meanSquare = wide.pow(2).mean(
      shape.map((_, i) => -1 - i),
      true,
    );
    const normed = wide.mul(meanSquare.add(given.eps ?? ulp(floatFormats[dtype], 1)).rsqrt());
    return (weight ? normed.mul(weight) : normed).to(x.dtype);
  });
}

export interface NormalizeOptions {
  /** The norm's order, 2 by default. */
  p?: number;
  /** 1 by default. */
  dim?: Dims;
  /** The least divisor, 1e-12 by default. */
  eps?: number;
}

/** Divides by the norm along `dim`. */
export function normalize(input: Tensor, options?: NormalizeOptions): Tensor {
  const {
    p = 2,
    dim = 1,
    eps = 1e-12,
  } = bind<NormalizeOptions>("normalize", [options], ["p", "dim", "eps"]);
  return input.div(input.norm(p, dim, true).clampMin(eps));
}

type CosineOptions = { dim?: number; eps?: number };

/** The cosine of the angle between vectors along `dim` (1). No norm counts as below `eps` (1e-8). */
export function cosineSimilarity(x1: Tensor, x2: Tensor, options?: CosineOptions): Tensor {
  const { dim = 1, eps = 1e-8 } = bind<CosineOptions>(
    "cosineSimilarity",
    [options],
    ["dim", "eps"],
  );
  return autocastAs("cosine_similarity", [x1, x2], (pair) => {
    const shapes = pair.map((x) => handleOf(x).shape.toReversed());
    const rank = Math.max(...shapes.map(({ length }) => length));
    const shape = Array.from({ length: rank }, (_, i) =>
      (shapes[0][i] ?? 1) === 1 ? (shapes[1][i] ?? 1) : shapes[0][i],
    ).toReversed();
    const [a, b] = pair.map((given) => {
      const x = given.expand(shape);
      const length = x.norm(2, dim, true).clone();
      // As in PyTorch, the gradient does not see the clamp.
      length.detach().clampMin_(eps);
      return x.div(length);
    });
    return a.mul(b).sum(dim);
  });
}
