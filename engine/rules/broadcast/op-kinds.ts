/** What ops do to the axes of their inputs. */
import type { Op } from "../../trace/trace";
import { shortName } from "../evidence/dataflow";

function oneOf(names: string): (op: Op) => boolean {
  const known = new Set(names.split(/\s+/));
  return (op) => known.has(shortName(op).replace(/_+$/, ""));
}

/** Ops that broadcast two or more tensors against each other. */
export const combines = oneOf(`add sub rsub mul div pow eq ne lt le gt ge where maximum minimum
  logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor xlogy lerp addcmul addcdiv
  atan2 hypot floor_divide remainder masked_fill isclose`);

export const isLossKernel = oneOf(`mse_loss smooth_l1_loss huber_loss l1_loss soft_margin_loss
  binary_cross_entropy binary_cross_entropy_with_logits`);

const maps = oneOf(`to_copy clone detach alias lift_fresh neg abs square sqrt rsqrt reciprocal exp
  expm1 log log1p log2 log10 sigmoid tanh relu leaky_relu gelu silu elu softplus log_sigmoid_forward
  sin cos clamp clamp_min clamp_max hardtanh round floor ceil sign logical_not bitwise_not
  nan_to_num native_dropout`);

/** Each element of the result comes from the same position in the inputs. */
export function isElementwise(op: Op): boolean {
  return combines(op) || maps(op);
}

export const totals = oneOf("sum mean nansum");

export const reduces = oneOf(`sum mean nansum prod max min amax amin std var std_mean var_mean norm
  linalg_vector_norm logsumexp median any all count_nonzero argmax argmin`);

export const reshapes = oneOf("unsqueeze view unsafe_view reshape t permute transpose");

/** Ops whose result has an axis of size 1 without the script spelling it out. */
export const leavesUnitAxis = oneOf(`addmm mm bmm linear convolution gather embedding topk
  multinomial argmax argmin max`);

/** A loss that PyTorch computes, be it in one kernel or several. */
export function isLibraryLoss(op: Op): boolean {
  return (
    isLossKernel(op) || /^((mse|l1|poisson_nll|gaussian_nll)_loss|kl_div)$/.test(libraryOf(op))
  );
}

function libraryOf({ scope }: Op): string {
  return scope?.library?.function ?? "";
}

/** The axes of its first input that a reduction runs over. */
export function reducedAxes(op: Op): number[] {
  const rank = op.inputs[0].shape.length;
  const given = op.kwargs.dim ?? op.args[shortName(op).endsWith("norm") ? 2 : 1];
  const axes = [given].flat().filter((axis) => typeof axis === "number");
  if (axes.length === 0) return op.inputs[0].shape.map((_, axis) => axis);
  return axes.map((axis) => (axis + rank) % rank);
}
