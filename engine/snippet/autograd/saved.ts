/**
 * Tensors kept for the backward pass. They are checked when an op reads them, so a formula that
 * needs only a tensor's shape does not mind that it was overwritten.
 */
import type { Tensor } from "../api/tensor";
import type { Place } from "../messages";
import { handleOf, tensorFor } from "../runtime/handles";
import { type Node, resetState, stateOf } from "./graph";

export class AutogradError extends Error {}
AutogradError.prototype.name = "RuntimeError";

export function onLine(place: Place | undefined): string {
  return place ? ` on line ${place.line}` : "";
}

export function save(tensor: Tensor, by: () => Node): Tensor {
  const { writes } = stateOf(tensor);
  const saved = tensorFor(handleOf(tensor));
  resetState(saved, { writes, saved: { count: writes.count, by } });
  return saved;
}

export function checkSaved(tensor: Tensor): void {
  const { saved, writes } = stateOf(tensor);
  if (!saved) return;
  const { name, forward, isFreed } = saved.by();
  if (isFreed) {
    throw new AutogradError(
      `backward went through ${name}${onLine(forward.frames[0])} a second time. Pass ` +
        "{ retainGraph: true } to the first backward, or detach() what is kept between steps.",
    );
  }
  if (saved.count !== writes.count) {
    throw new AutogradError(
      `${name}${onLine(forward.frames[0])} needs a ${tensor.dtype} tensor of shape ` +
        `[${tensor.shape.join(", ")}] that was changed in place${onLine(writes.latest)}. ` +
        "Use the op without the underscore there, or clone() the tensor first.",
    );
  }
}
