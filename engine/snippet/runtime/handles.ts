/** The objects that a snippet holds. Their public types and their methods are in the API. */
import { inspect } from "node:util";
import type { Tensor } from "../api/tensor";
import type { Handle } from "../messages";

const handles = new WeakMap<object, Handle>();

export const TensorClass = class Tensor {
  constructor() {
    throw new TypeError("Make a tensor with torch.tensor(data), torch.zeros(shape) or the like.");
  }
};

/** A number that acts as Python's `float` even where it is whole. */
export class FloatScalar {
  constructor(readonly value: number) {}
}

export function isTensor(value: unknown): value is Tensor {
  return handles.has(value as object);
}

/** A value as an error message shows it. */
export function shown(value: unknown): string {
  if (isTensor(value)) return "a tensor";
  return inspect(value, { depth: 1, maxArrayLength: 6, breakLength: Infinity });
}

export function handleOf(tensor: Tensor): Handle {
  const handle = handles.get(tensor);
  if (handle) return handle;
  throw new TypeError(`Expected a tensor, but got ${shown(tensor)}: make one with torch.tensor.`);
}

/** The tensor for a handle: a new one, or the one that an op wrote to. */
export function tensorFor(handle: Handle, existing?: Tensor): Tensor {
  const tensor = existing ?? (Object.create(TensorClass.prototype) as Tensor);
  Object.freeze(handle.shape);
  handles.set(tensor, handle);
  return tensor;
}
