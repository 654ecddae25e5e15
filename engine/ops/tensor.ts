import { type Dtype, isDtype } from "../../kernels/dtype";
import { denseBytes } from "../../kernels/elements";
import { denseLayout, elementCount, type Layout, span } from "../../kernels/layout";
import type { DataNode, View } from "../../kernels/primitives";
import { NotSupported, type TensorArgument } from "./call";

/** A tensor argument as a lowering sees it: a view of its stored bytes. */
export interface Tensor extends View {
  readonly dtype: Dtype;
  readonly argument: TensorArgument;
}

/** A column of a large matrix is packed first, rather than sent to a lane with all between. */
const SPARSEST_SPAN = 4;

export function engineDtype(name: string): Dtype {
  if (isDtype(name)) return name;
  throw new NotSupported("dtype", `The engine does not compute in ${name}.`);
}

/** The argument itself, or another layout over its storage. */
export function tensorOf(
  argument: TensorArgument,
  view: Layout & { dtype: string } = argument,
): Tensor {
  if (argument.kind) {
    throw new NotSupported("dtype", `The engine does not compute on ${argument.kind} tensors.`);
  }
  const dtype = engineDtype(view.dtype);
  const { start, end } = span(view);
  const count = elementCount(view.shape);
  const packs = end - start > SPARSEST_SPAN * count;
  const node: DataNode = {
    kind: "data",
    dtype: argument.heldAs ?? dtype,
    shape: [packs ? count : end - start],
    read: () => (packs ? denseBytes(argument.read(view)) : argument.read(view).bytes),
  };
  const { strides } = packs ? denseLayout(view.shape) : view;
  return { node, shape: view.shape, strides, offset: 0, dtype, argument };
}
