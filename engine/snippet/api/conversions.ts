/** Casts and moves. These are methods only. */
import { aten } from "../runtime/dispatch";
import { isTensor } from "../runtime/handles";
import { bind } from "../runtime/options";
import type { Tensor } from "./tensor";
import type { Device, Dtype, ToOptions } from "./types";

/** The tensor on a device, in a dtype, or like another tensor. It is itself if nothing changes. */
export function to(
  input: Tensor,
  target: Device | Dtype | Tensor | ToOptions,
  more?: Dtype | ToOptions,
): Tensor {
  const given = isTensor(target) ? [target.device, target.dtype, more] : [target, more];
  const isDevice = typeof given[0] === "string" && /^(cpu|gpu|cuda|mps|xpu)/.test(given[0]);
  const options = isDevice
    ? bind<ToOptions>("to", given, ["device", "dtype"], ["copy"])
    : bind<ToOptions>("to", given, ["dtype"], ["device", "copy"]);
  const dtype = options.dtype === input.dtype ? undefined : options.dtype;
  const device = options.device === input.device ? undefined : options.device;
  if (!dtype && !device && !options.copy) return input;
  return aten("_to_copy.default", [input], { dtype, device });
}

/** The tensor on the CPU. */
export const cpu = (input: Tensor): Tensor => to(input, "cpu");

/** The tensor on the GPU. */
export const cuda = (input: Tensor): Tensor => to(input, "gpu");

/** The tensor in float32. */
export const float = (input: Tensor): Tensor => to(input, "float32");

/** The tensor in float16. */
export const half = (input: Tensor): Tensor => to(input, "float16");

/** The tensor in bfloat16. */
export const bfloat16 = (input: Tensor): Tensor => to(input, "bfloat16");

/** The tensor in float64. */
export const double = (input: Tensor): Tensor => to(input, "float64");

/** The tensor in int32. Floats are truncated. */
export const int = (input: Tensor): Tensor => to(input, "int32");

/** The tensor in int64. Floats are truncated. */
export const long = (input: Tensor): Tensor => to(input, "int64");

/** True where the tensor is not zero. */
export const bool = (input: Tensor): Tensor => to(input, "bool");

/** The tensor in int16. Floats are truncated. */
export const short = (input: Tensor): Tensor => to(input, "int16");

/** The tensor in int8. Floats are truncated. */
export const char = (input: Tensor): Tensor => to(input, "int8");

/** The tensor in uint8. Floats are truncated. */
export const byte = (input: Tensor): Tensor => to(input, "uint8");
