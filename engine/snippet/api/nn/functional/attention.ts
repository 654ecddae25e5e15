import { autocastAs, autocastSettings, NO_AUTOCAST } from "../../../autograd/precision";
import { aten } from "../../../runtime/dispatch";
import { bind } from "../../../runtime/options";
import { refuse, requireAlike } from "../../../runtime/refusal";
import { sameShape } from "../../../../../kernels/layout";
import { ones, zeros } from "../../creation";
import type { Tensor } from "../../tensor";
import { dropout } from "./activations";

export interface AttentionOptions {
  /** Bool, true where a query may attend to a key; or floats, added to the scores. */
  attnMask?: Tensor | null;
  /** The probability of dropping each weight. */
  dropoutP?: number;
  /** Each query attends only to keys up to its own position. */
  isCausal?: boolean;
  /** Multiplies the scores. By default, one over the root of the last dimension's size. */
  scale?: number;
}

type Inputs = Record<"query" | "key" | "value", Tensor>;

const OP = "scaled_dot_product_attention";

function additive(mask: Tensor, { dtype, device }: Tensor): Tensor {
  if (mask.dtype !== "bool") return mask;
  return zeros(mask.shape, { dtype, device }).maskedFill_(mask.logicalNot(), -Infinity);
}

/** The cases that PyTorch's fused kernel takes. */
function fitsFusedKernel({ query, key, value }: Inputs, { attnMask, dropoutP }: AttentionOptions) {
  const isAlike = (x: Tensor) => sameShape(x.shape.toSpliced(2, 1), query.shape.toSpliced(2, 1));
  const isPlainMask = !attnMask || (!attnMask.requiresGrad && [2, 4].includes(attnMask.dim()));
  const isFull = query.numel() > 0 && key.numel() > 0;
  return query.dim() === 4 && isAlike(key) && isAlike(value) && isPlainMask && isFull && !dropoutP;
}

/** 16-bit inputs are computed in float32. */
function stepByStep({ query, key, value }: Inputs, options: AttentionOptions): Tensor {
  const [q, k, v] = [query, key, value].map((x) => (x.dtype === "float64" ? x : x.float()));
  const { scale = 1 / Math.sqrt(q.shape[q.dim() - 1]), isCausal, attnMask, dropoutP = 0 } = options;
  const root = Math.sqrt(Math.abs(scale));
  const scores = q.mul(scale < 0 ? -root : root).matmul(k.transpose(-2, -1).mul(root));
  const causal = () => ones(scores.shape.slice(-2), { dtype: "bool", device: q.device }).tril();
  const mask = isCausal ? additive(causal(), q) : attnMask;
  const weights = aten("_safe_softmax.default", [mask ? scores.add(mask) : scores, -1]);
  return dropout(weights, dropoutP).matmul(v).to(query.dtype);
}

/** `softmax(query @ keyᵀ * scale + mask) @ value`, over [..., positions, features]. */
export function scaledDotProductAttention(
  query: Tensor,
  key: Tensor,
  value: Tensor,
  options?: AttentionOptions,
): Tensor {
  const name = "scaledDotProductAttention";
  const given = bind<AttentionOptions>(
    name,
    [options],
    ["attnMask"],
    ["dropoutP", "isCausal", "scale"],
  );
  if (given.isCausal && given.attnMask)
    throw new TypeError(`${name} takes attnMask or isCausal, not both.`);
  return autocastAs(OP, [query, key, value, given.attnMask], ([q, k, v, mask]) => {
    const inputs = { query: q, key: k, value: v };
    requireAlike(`${OP}.default`, inputs);
    if (mask && !["bool", "float32", q.dtype].includes(mask.dtype)) {
      refuse(`${OP}.default`, "attnMask must be bool or have the query's dtype", {
        query: q,
        attnMask: mask,
      });
    }
    const settings = { ...given, attnMask: mask && additive(mask, q) };
    if (!fitsFusedKernel(inputs, settings)) {
      return autocastSettings.during(NO_AUTOCAST, () => stepByStep(inputs, settings));
    }
    const kwargs = { attn_mask: settings.attnMask ?? undefined, scale: given.scale };
    const args = [q, k, v, 0, given.isCausal ?? false];
    return aten("_scaled_dot_product_flash_attention_for_cpu.default", args, kwargs);
  });
}
