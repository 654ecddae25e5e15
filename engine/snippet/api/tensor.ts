import { inspect } from "node:util";
import { sameShape } from "../../../kernels/layout";
import { edgeOf, stateOf } from "../autograd/graph";
import { handleOf, shown, TensorClass } from "../runtime/handles";
import { formatTensor } from "../runtime/printing";
import * as conversions from "./conversions";
import * as gradients from "./gradients";
import * as inspection from "./inspection";
import * as ops from "./ops";
import * as methods from "./ops/methods";
import type { Dtype, Shape } from "./types";

/** Each of these takes a tensor first, and so is a method of it. */
type Functions = typeof ops &
  typeof methods &
  typeof conversions &
  typeof inspection &
  typeof gradients;

/** A function without its first parameter. It may have two overloads. */
type Method<F> = F extends {
  (input: never, ...rest: infer First): infer FirstResult;
  (input: never, ...rest: infer Last): infer LastResult;
}
  ? [FirstResult, LastResult] extends [LastResult, FirstResult]
    ? (...rest: Last) => LastResult
    : { (...rest: First): FirstResult; (...rest: Last): LastResult }
  : never;

type Methods = { readonly [Name in keyof Functions]: Method<Functions[Name]> };

/** An array of numbers of one dtype on one device. It never needs to be disposed of. */
export interface Tensor extends Methods {
  /** The size of each dimension. */
  readonly shape: Shape;
  /** The type of its elements, such as "float32". */
  readonly dtype: Dtype;
  /** Where it is computed. */
  readonly device: "cpu" | "gpu";
  /** The number of dimensions. */
  readonly ndim: number;
  /** A view with the dimensions in reverse order. */
  readonly T: Tensor;
  /** A view with the last two dimensions swapped. */
  readonly mT: Tensor;
  /** Whether the ops on it are recorded for gradients. It can be set on a leaf. */
  requiresGrad: boolean;
  /** What `backward` has added up so far. Set it to null to start afresh. */
  grad: Tensor | null;
  /** False for the result of an op that was recorded for gradients. */
  readonly isLeaf: boolean;
  /** The tensor as PyTorch prints it. */
  toString(): string;
}

/** For `x instanceof torch.Tensor`. */
export const Tensor = TensorClass as unknown as abstract new () => Tensor;

function toPrimitive(tensor: Tensor, hint: string): string {
  if (hint !== "number") return formatTensor(tensor);
  throw new TypeError(
    "JavaScript's operators do not work on tensors: use a method such as mul or lt, or item().",
  );
}

function defineMethod(name: PropertyKey, implementation: (...args: never[]) => unknown): void {
  function method(this: Tensor, ...rest: unknown[]): unknown {
    return Reflect.apply(implementation, undefined, [this, ...rest]);
  }
  const descriptor = { value: method, writable: true, configurable: true };
  Object.defineProperty(TensorClass.prototype, name, descriptor);
}

for (const [name, implementation] of Object.entries({
  ...ops,
  ...methods,
  ...conversions,
  ...inspection,
  ...gradients,
})) {
  defineMethod(name, implementation);
}
defineMethod("toString", formatTensor);
defineMethod(inspect.custom, formatTensor);
defineMethod(Symbol.toPrimitive, toPrimitive);

for (const property of ["shape", "dtype", "device"] as const) {
  Object.defineProperty(TensorClass.prototype, property, {
    get(this: Tensor) {
      return handleOf(this)[property];
    },
  });
}

const getters: Record<string, (tensor: Tensor) => unknown> = {
  ndim: inspection.dim,
  requiresGrad: (tensor) => edgeOf(tensor) !== null,
  grad: (tensor) => stateOf(tensor).grad,
  isLeaf: (tensor) => !("node" in (edgeOf(tensor) ?? {})),
  T: (tensor) => tensor.permute([...tensor.shape.keys()].toReversed()),
  mT: (tensor) => tensor.transpose(-2, -1),
};

function setGrad(tensor: Tensor, grad: Tensor | null): void {
  const { shape, dtype, device } = handleOf(grad ?? tensor);
  if (!sameShape(shape, tensor.shape) || dtype !== tensor.dtype || device !== tensor.device) {
    const wanted = `${tensor.dtype} of shape ${shown(tensor.shape)} on ${tensor.device}`;
    throw new TypeError(`grad must be null or like its tensor: ${wanted}.`);
  }
  stateOf(tensor).grad = grad ?? null;
}

const setters: Record<string, (tensor: Tensor, value: never) => unknown> = {
  requiresGrad: gradients.requiresGrad_,
  grad: setGrad,
};

for (const [name, getter] of Object.entries(getters)) {
  Object.defineProperty(TensorClass.prototype, name, {
    get(this: Tensor) {
      return getter(this);
    },
    set(this: Tensor, value: never) {
      if (!setters[name]) throw new TypeError(`A tensor's ${name} cannot be set.`);
      setters[name](this, value);
    },
  });
}
