/** Autocast: which ops run in which precision, by PyTorch's lists for CUDA and for the CPU. */
import { type Dtype, isFloat } from "../../../kernels/dtype";
import type { Tensor } from "../api/tensor";
import type { Device } from "../messages";
import { aten, type Keywords, type OpArgument } from "../runtime/dispatch";
import { isTensor } from "../runtime/handles";
import { edgeOf, stateOf } from "./graph";
import { gradEnabled, isAutocasting, Mode } from "./modes";
import { AutogradError } from "./saved";

/** `accumulate` is float32 unless the call names a dtype. */
type Policy = "lower" | "float32" | "accumulate" | "widest" | "refuse";

function byOp(lists: Partial<Record<Policy, string>>): Map<string, Policy> {
  return new Map(
    Object.entries(lists).flatMap(([policy, ops]) =>
      ops.split(/\s+/).map((op) => [op, policy as Policy] as const),
    ),
  );
}

const LOWER =
  "convolution prelu addmm addbmm baddbmm bmm mm matmul linear scaled_dot_product_attention";
const LOSSES = `mse_loss l1_loss smooth_l1_loss huber_loss kl_div nll_loss
  binary_cross_entropy_with_logits cdist`;

const policies: Record<Device, Map<string, Policy>> = {
  gpu: byOp({
    lower: `${LOWER} addmv addr mv einsum`,
    float32: `${LOSSES} acos asin cosh erfinv exp expm1 log log10 log2 log1p reciprocal rsqrt sinh
      tan pow softplus native_layer_norm rms_norm native_group_norm cosine_similarity dist renorm
      logsumexp upsample_nearest1d upsample_nearest2d upsample_linear1d upsample_bilinear2d`,
    accumulate: "prod _softmax _log_softmax cumprod cumsum linalg_vector_norm sum",
    widest: "addcdiv addcmul atan2 cross dot vdot index_put tensordot scatter_add",
    refuse: "binary_cross_entropy",
  }),
  cpu: byOp({
    lower: LOWER,
    float32: `${LOSSES} binary_cross_entropy cross_entropy_loss prod trace quantile
      reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d`,
    widest: "cat stack index_copy",
  }),
};

interface Settings {
  /** The lower precision of each device that autocast is on for. */
  readonly dtypes: Partial<Record<Device, Dtype>>;
  /** A weight is cast once, so the gradients of its uses are summed in the lower precision. */
  readonly casts?: WeakMap<Tensor, { cast: Tensor; writes: number }>;
}

export const NO_AUTOCAST: Settings = { dtypes: {} };
export const autocastSettings = new Mode(NO_AUTOCAST);

function castTo(tensor: Tensor, dtype: Dtype): Tensor {
  if (tensor.dtype === dtype) return tensor;
  const edge = gradEnabled.current ? edgeOf(tensor) : null;
  const casts = edge && "leaf" in edge ? autocastSettings.current.casts : undefined;
  const writes = stateOf(tensor).writes.count;
  const known = casts?.get(tensor);
  if (known?.writes === writes && known.cast.dtype === dtype) return known.cast;
  const cast = isAutocasting.during(true, () => aten("_to_copy.default", [tensor], { dtype }));
  if (tensor.dtype === "float32") casts?.set(tensor, { cast, writes });
  return cast;
}

function isEligible(given: unknown): given is Tensor {
  return isTensor(given) && isFloat(given.dtype) && given.dtype !== "float64";
}

/** Null where autocast has no policy for this call. `op` is ATen's name, such as "mm". */
export function autocastArguments<Args extends readonly OpArgument[]>(
  op: string,
  args: Args,
  kwargs: Keywords = {},
): Args | null {
  if (autocastSettings.current === NO_AUTOCAST || kwargs.out) return null;
  const floats = (args as readonly unknown[]).flat().filter(isEligible);
  const device = floats.some((tensor) => tensor.device === "gpu") ? "gpu" : "cpu";
  const lower = autocastSettings.current.dtypes[device];
  const policy = policies[device].get(op);
  if (!lower || !policy || (policy === "accumulate" && kwargs.dtype)) return null;
  if (policy === "refuse") {
    throw new AutogradError(
      "binaryCrossEntropy and BCELoss are unsafe to autocast: pass the logits to " +
        "binaryCrossEntropyWithLogits or BCEWithLogitsLoss.",
    );
  }
  const isAllLower = floats.every((tensor) => tensor.dtype === lower);
  const dtype = policy === "lower" || (policy === "widest" && isAllLower) ? lower : "float32";
  const cast = (given: OpArgument): OpArgument => {
    if (Array.isArray(given)) return given.map(cast);
    return isEligible(given) && given.device === device ? castTo(given, dtype) : given;
  };
  return args.map(cast) as readonly OpArgument[] as Args;
}

/** For an op made of others. Where it has a policy, that is the only one applied. */
export function autocastAs<const Args extends readonly OpArgument[], Result>(
  op: string,
  args: Args,
  body: (args: Args) => Result,
): Result {
  const cast = autocastArguments(op, args);
  return cast ? autocastSettings.during(NO_AUTOCAST, () => body(cast)) : body(args);
}
