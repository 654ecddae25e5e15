import { elementCount, sameShape } from "../../../../../kernels/layout";
import { autocastAs, autocastSettings, NO_AUTOCAST } from "../../../autograd/precision";
import { aten } from "../../../runtime/dispatch";
import { handleOf } from "../../../runtime/handles";
import { bind } from "../../../runtime/options";
import { refuse } from "../../../runtime/refusal";
import type { Tensor } from "../../tensor";
import { oneOf } from "./arguments";

/** In the order of ATen's codes for them. */
const REDUCTIONS = ["none", "mean", "sum"] as const;

type Reduction = (typeof REDUCTIONS)[number];

export interface LossOptions {
  /** "mean" by default. "none" gives each element's loss. */
  reduction?: Reduction;
}

export interface WeightedLossOptions extends LossOptions {
  /** Multiplies the loss of each class, or of each element for the binary losses. */
  weight?: Tensor;
}

export interface NllLossOptions extends WeightedLossOptions {
  /** Targets of this class count for nothing. -100 by default. */
  ignoreIndex?: number;
}

export interface CrossEntropyOptions extends NllLossOptions {
  /** The share of each target that is spread evenly over the classes. */
  labelSmoothing?: number;
}

export interface LogitsLossOptions extends WeightedLossOptions {
  /** Multiplies the loss of positive targets. */
  posWeight?: Tensor;
}

export interface KlDivOptions {
  /** "batchmean" divides the sum by the batch size, as the divergence's definition has it. */
  reduction?: Reduction | "batchmean";
  /** The target is given as logarithms too. */
  logTarget?: boolean;
}

function lossOptions<Options extends LossOptions>(
  name: string,
  options: Options | undefined,
  ...keywords: (keyof Options & string)[]
) {
  const given = bind<Options>(name, [options], [], ["reduction", ...keywords]);
  const reduction = oneOf<Reduction>(`${name}: reduction`, given.reduction ?? "mean", REDUCTIONS);
  return { ...given, reduction, code: REDUCTIONS.indexOf(reduction) };
}

function reduced(losses: Tensor, reduction: Reduction): Tensor {
  return reduction === "none" ? losses : losses[reduction]();
}

/** The mean of `(input - target)²`. */
export function mseLoss(input: Tensor, target: Tensor, options?: LossOptions): Tensor {
  return aten("mse_loss.default", [
    ...broadcast(input, target),
    lossOptions("mseLoss", options).code,
  ]);
}

/** PyTorch expands both first, so the op's backward sees one shape. */
function broadcast(input: Tensor, target: Tensor): Tensor[] {
  const [a, b] = [input, target].map((x) => handleOf(x).shape.toReversed());
  if (sameShape(a, b)) return [input, target];
  const sizes = Array.from({ length: Math.max(a.length, b.length) }, (_, i) => {
    const [first, second] = [a[i] ?? 1, b[i] ?? 1];
    if (first === second || first === 1 || second === 1) return first === 1 ? second : first;
    return refuse("broadcast_tensors.default", "give input and target one shape", {
      input,
      target,
    });
  });
  return [input, target].map((x) => x.expand(sizes.toReversed()));
}

/** The mean of `|input - target|`. */
export function l1Loss(input: Tensor, target: Tensor, options?: LossOptions): Tensor {
  const { reduction } = lossOptions("l1Loss", options);
  return autocastAs("l1_loss", [input, target], ([x, y]) => reduced(x.sub(y).abs(), reduction));
}

/** Squared for errors below `beta` (1), and absolute above. */
export function smoothL1Loss(
  input: Tensor,
  target: Tensor,
  options?: LossOptions & { beta?: number },
): Tensor {
  const { beta = 1, code, reduction } = lossOptions("smoothL1Loss", options, "beta");
  if (beta === 0) return l1Loss(input, target, { reduction });
  return aten("smooth_l1_loss.default", [...broadcast(input, target), code, beta]);
}

/** Squared for errors below `delta` (1), and `delta` times the absolute error above. */
export function huberLoss(
  input: Tensor,
  target: Tensor,
  options?: LossOptions & { delta?: number },
): Tensor {
  const { delta = 1, code } = lossOptions("huberLoss", options, "delta");
  return aten("huber_loss.default", [...broadcast(input, target), code, delta]);
}

/** Minus the log-probability in `input`, [batch, classes, ...], of each target's class. */
export function nllLoss(input: Tensor, target: Tensor, options?: NllLossOptions): Tensor {
  const {
    weight,
    ignoreIndex = -100,
    code,
    reduction,
  } = lossOptions("nllLoss", options, "weight", "ignoreIndex");
  return autocastAs("nll_loss", [input, weight], ([x, w]) => {
    const [batch, classes, ...spatial] = handleOf(x).shape;
    if (spatial.length === 0)
      return aten("nll_loss_forward.default", [x, target, w, code, ignoreIndex]);
    if (!sameShape(handleOf(target).shape, [batch, ...spatial])) {
      refuse("nll_loss.default", "target must have input's shape without the classes", {
        input,
        target,
      });
    }
    const image = spatial.length === 2 ? spatial : [1, elementCount(spatial)];
    const images = [x.reshape([batch, classes, ...image]), target.reshape([batch, ...image])];
    const loss = aten("nll_loss2d_forward.default", [...images, w, code, ignoreIndex]);
    return reduction === "none" ? loss.view(target.shape) : loss;
  });
}

/** From logits, [batch, classes, ...], and targets that are classes or their probabilities. */
export function crossEntropy(input: Tensor, target: Tensor, options?: CrossEntropyOptions): Tensor {
  const given = lossOptions("crossEntropy", options, "weight", "ignoreIndex", "labelSmoothing");
  const { ignoreIndex = -100, labelSmoothing = 0, reduction } = given;
  if (!(labelSmoothing >= 0 && labelSmoothing <= 1)) {
    throw new RangeError(
      `crossEntropy: labelSmoothing must be from 0 to 1, not ${labelSmoothing}.`,
    );
  }
  return autocastAs("cross_entropy_loss", [input, target, given.weight], ([x, y, weight]) => {
    const dim = handleOf(x).shape.length === 1 ? 0 : 1;
    const classes = x.shape[dim];
    // CUDA's autocast does not widen this step in PyTorch either.
    const logs = autocastSettings.during(NO_AUTOCAST, () => x.logSoftmax(dim));
    const weighted = () =>
      weight ? logs.mul(weight.view(x.shape.map((size, d) => (d === dim ? size : 1)))) : logs;
    if (sameShape(x.shape, handleOf(y).shape)) {
      if (!y.dtype.includes("float")) {
        refuse(
          "cross_entropy_loss.default",
          "a target of input's shape must hold probabilities, as floats",
          { input, target },
        );
      }
      const shares = labelSmoothing ? y.mul(1 - labelSmoothing).add(labelSmoothing / classes) : y;
      return reduced(weighted().mul(shares).sum(dim).neg(), reduction);
    }
    const loss = nllLoss(logs, y, { weight, ignoreIndex, reduction });
    if (!labelSmoothing) return loss;
    const isIgnored = y.eq(ignoreIndex);
    const spread = weighted().sum(dim).neg().maskedFill(isIgnored, 0);
    const counts =
      weight?.index([y.maskedFill(isIgnored, 0)]).maskedFill(isIgnored, 0) ??
      isIgnored.logicalNot();
    const smooth =
      reduction === "mean" ? spread.sum().div(counts.sum()) : reduced(spread, reduction);
    return loss.mul(1 - labelSmoothing).add(smooth.mul(labelSmoothing / classes));
  });
}

function requireOneShape(op: string, input: Tensor, target: Tensor): void {
  if (sameShape(handleOf(input).shape, handleOf(target).shape)) return;
  refuse(`${op}.default`, "input and target must have one shape", { input, target });
}

/** From probabilities. `binaryCrossEntropyWithLogits` is safer. */
export function binaryCrossEntropy(
  input: Tensor,
  target: Tensor,
  options?: WeightedLossOptions,
): Tensor {
  const { weight, code } = lossOptions("binaryCrossEntropy", options, "weight");
  requireOneShape("binary_cross_entropy", input, target);
  return aten("binary_cross_entropy.default", [input, target, weight, code]);
}

/** A sigmoid and `binaryCrossEntropy` in one stable step. */
export function binaryCrossEntropyWithLogits(
  input: Tensor,
  target: Tensor,
  options?: LogitsLossOptions,
): Tensor {
  const { weight, posWeight, code } = lossOptions(
    "binaryCrossEntropyWithLogits",
    options,
    "weight",
    "posWeight",
  );
  requireOneShape("binary_cross_entropy_with_logits", input, target);
  return aten("binary_cross_entropy_with_logits.default", [input, target, weight, posWeight, code]);
}

/** The Kullback-Leibler divergence, from log-probabilities and target probabilities. */
export function klDiv(input: Tensor, target: Tensor, options?: KlDivOptions): Tensor {
  const given = bind<KlDivOptions>("klDiv", [options], [], ["reduction", "logTarget"]);
  const reduction = oneOf("klDiv: reduction", given.reduction ?? "mean", [
    ...REDUCTIONS,
    "batchmean",
  ]);
  return autocastAs("kl_div", [input, target], ([x, y]) => {
    const terms = given.logTarget
      ? y.exp().mul(y.sub(x))
      : aten("xlogy.Tensor", [y, y]).sub(y.mul(x));
    return reduction === "batchmean" ? terms.sum().div(x.shape[0] ?? 1) : reduced(terms, reduction);
  });
}
