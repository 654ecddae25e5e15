/** Moves a tensor's elements between the snippet and the engine. */
import type { Dtype } from "../../../kernels/dtype";
import { decode, type Element, type Elements, encode } from "../../../kernels/elements";
import type { Layout, Shape } from "../../../kernels/layout";
import type { Tensor } from "../api/tensor";
import type { Device, Use } from "../messages";
import { aten } from "./dispatch";
import { ask } from "./engine";
import { userFrames } from "./frames";
import { handleOf, tensorFor } from "./handles";

/** In row-major order. `layout` picks some of them, counting from the tensor's first. */
export function readElements(
  tensor: Tensor,
  how?: Use["how"],
  layout?: Omit<Layout, "offset">,
): Elements {
  const handle = handleOf(tensor);
  const { shape, strides } = layout ?? handle;
  const use = how && { how, frames: userFrames() };
  return decode(handle.dtype, ask("read", { id: handle.id, shape, strides, use }).bytes);
}

export function literal(
  elements: ArrayLike<Element>,
  described: { dtype: Dtype; shape: Shape; device: Device },
): Tensor {
  const bytes = encode(described.dtype, elements);
  const handle = ask("literal", { ...described, frames: userFrames() }, bytes).body;
  return aten("lift_fresh.default", [tensorFor(handle)]);
}
