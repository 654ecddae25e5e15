/** Misuse of a function that is made of several ops, reported before the first of them runs. */
import type { Tensor } from "../api/tensor";
import { ask } from "./engine";
import { userFrames } from "./frames";
import { handleOf } from "./handles";

type Named = Readonly<Record<string, Tensor | readonly Tensor[]>>;

const reference = (tensor: Tensor) => ({ tensor: handleOf(tensor).id });

/** Throws an op's error, which says where each tensor got its dtype, shape and device. */
export function refuse(op: string, problem: string, tensors: Named): never {
  const entries = Object.entries(tensors).map(([name, given]) => [
    name,
    Array.isArray(given) ? given.map(reference) : reference(given as Tensor),
  ]);
  const kwargs = Object.fromEntries(entries);
  return ask("refuse", { name: `aten.${op}`, args: [], kwargs, frames: userFrames(), problem })
    .body;
}

/** For functions that neither promote nor mix devices. */
export function requireAlike(op: string, tensors: Named): void {
  const [first, ...others] = Object.values(tensors).flat().map(handleOf);
  const odd = others.find(({ dtype }) => dtype !== first.dtype);
  if (odd) {
    const problem = `its tensors must have the same dtype, but got ${first.dtype} and ${odd.dtype}`;
    refuse(op, `${problem}: cast one of them`, tensors);
  }
  if (others.some(({ device }) => device !== first.device)) {
    const problem = "its tensors must be on one device, but are on cpu and gpu";
    refuse(op, `${problem}: move one with .to("gpu") or .cpu()`, tensors);
  }
}
