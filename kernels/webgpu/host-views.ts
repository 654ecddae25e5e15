import { type Dtype, dtypes } from "../dtype";
import { copyStrided, denseBytes, type HostTensor } from "../elements";
import { denseLayout, elementCount, type Layout, type Shape, span } from "../layout";
import type { Node, View } from "../primitives";

/** A dense view of bytes in host memory. */
export function hostView(dtype: Dtype, shape: Shape, bytes: Uint8Array): View {
  return { node: { kind: "data", dtype, shape, read: () => bytes }, ...denseLayout(shape) };
}

export function tensorOf({ node, ...layout }: View): HostTensor {
  if (node.kind !== "data") throw new Error(`A ${node.kind} node is not in host memory.`);
  return { dtype: node.dtype, bytes: node.read(), ...layout };
}

export function narrow<L extends Layout>(layout: L, dim: number, start: number, end: number): L {
  const offset = layout.offset + start * layout.strides[dim];
  return { ...layout, shape: layout.shape.with(dim, end - start), offset };
}

export function halves<L extends Layout>(layout: L, dim: number): [L, L] {
  const size = layout.shape[dim];
  const middle = Math.ceil(size / 2);
  return [narrow(layout, dim, 0, middle), narrow(layout, dim, middle, size)];
}

/** The same elements over a buffer that is no longer than their count. */
export function trimmed(view: View): View {
  const tensor = tensorOf(view);
  const { start, end } = span(view);
  if (end - start > elementCount(view.shape))
    return hostView(tensor.dtype, view.shape, denseBytes(tensor));
  const { bytes } = dtypes[tensor.dtype];
  const { node } = hostView(
    tensor.dtype,
    [end - start],
    tensor.bytes.subarray(start * bytes, end * bytes),
  );
  return { ...view, node, offset: view.offset - start };
}

/** Puts the dense halves of a buffer together along a dimension. */
export function joinHalves(
  { dtype, shape }: Pick<Node, "dtype" | "shape">,
  dim: number,
  parts: readonly Uint8Array[],
): Uint8Array {
  const itemBytes = dtypes[dtype].bytes;
  const bytes = new Uint8Array(elementCount(shape) * itemBytes);
  halves(denseLayout(shape), dim).forEach((layout, i) => {
    copyStrided(
      itemBytes,
      { bytes: parts[i], layout: denseLayout(layout.shape) },
      { bytes, layout },
    );
  });
  return bytes;
}

export function mapOperands(node: Node, change: (view: View) => View): Node {
  switch (node.kind) {
    case "data":
    case "constant":
    case "iota":
      return node;
    case "map":
      return { ...node, operands: node.operands.map(change) };
    case "cast":
    case "reduce":
    case "scan":
    case "argsort":
      return { ...node, source: change(node.source) };
    case "matmul":
      return { ...node, left: change(node.left), right: change(node.right) };
    case "gather":
      return { ...node, source: change(node.source), index: change(node.index) };
    case "scatter":
      return {
        ...node,
        base: change(node.base),
        index: change(node.index),
        updates: change(node.updates),
      };
    case "assemble":
      return {
        ...node,
        pieces: node.pieces.map(({ source, target }) => ({ source: change(source), target })),
      };
  }
}
