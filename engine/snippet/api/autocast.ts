import { checkedCallback } from "../autograd/modes";
import { autocastSettings } from "../autograd/precision";
import { bind } from "../runtime/options";
import type { Device } from "./types";

export interface AutocastOptions {
  /** The lower precision. By default float16 on the GPU, and bfloat16 on the CPU. */
  dtype?: "float16" | "bfloat16";
  /** By default, both devices. */
  deviceType?: Device;
  /** False turns autocast off inside a region where it is on. */
  enabled?: boolean;
}

const DEFAULT_DTYPES = { cpu: "bfloat16", gpu: "float16" } as const;

/**
 * Runs `callback` in mixed precision: matrix products and convolutions in `dtype`, and the ops that
 * need the range in float32. GPU tensors follow PyTorch's CUDA lists, and CPU tensors its CPU lists.
 */
export function autocast<Result>(options: AutocastOptions, callback: () => Result): Result {
  const given = bind<AutocastOptions>(
    "autocast",
    [options],
    [],
    ["dtype", "deviceType", "enabled"],
  );
  const { dtype, enabled = true } = given;
  if (enabled && dtype && dtype !== "float16" && dtype !== "bfloat16") {
    throw new TypeError(
      `autocast takes the dtype "float16" or "bfloat16", not "${String(dtype)}".`,
    );
  }
  const { device } = bind<{ device?: "cpu" | "gpu" }>("autocast", [given.deviceType], ["device"]);
  const outer = autocastSettings.current;
  const dtypes = { ...outer.dtypes };
  for (const each of device ? [device] : (["cpu", "gpu"] as const)) {
    dtypes[each] = enabled ? (dtype ?? dtypes[each] ?? DEFAULT_DTYPES[each]) : undefined;
  }
  const settings = { dtypes, casts: outer.casts ?? new WeakMap() };
  return autocastSettings.during(settings, checkedCallback("autocast", callback));
}
