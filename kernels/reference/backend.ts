import { dtypes, isFloat } from "../dtype";
import {
  bytesOf,
  copyStrided,
  denseBytes,
  type Elements,
  encode,
  type HostTensor,
  valuesOf,
} from "../elements";
import { denseLayout, elementCount, type Shape } from "../layout";
import {
  type AssembleNode,
  type Backend,
  lastUses,
  type MatmulNode,
  type Node,
  operandsOf,
  schedule,
  Unsupported,
  type View,
} from "../primitives";
import { cast } from "./cast";
import { argsort, fold, gather, iota, map, matmul, scatter } from "./kernels";
import { store, widen } from "./values";

/** Up to this many products, the plain loop with its compensated sums takes about a millisecond. */
const LARGE_MATMUL = 2 ** 16;

function tensorOf(
  { node, shape, strides, offset }: View,
  buffers: Map<Node, Uint8Array>,
): HostTensor {
  return { dtype: node.dtype, bytes: buffers.get(node) as Uint8Array, shape, strides, offset };
}

function wideValues(tensor: HostTensor): Elements {
  return widen(tensor.dtype, valuesOf(tensor));
}

function assemble({ dtype, shape, fill, pieces }: AssembleNode, sources: HostTensor[]): Uint8Array {
  const count = elementCount(shape);
  const filler = { dtype, bytes: encode(dtype, [fill]), shape: [count], strides: [0], offset: 0 };
  const bytes = denseBytes(filler);
  sources.forEach((source, i) => {
    const target = { bytes, layout: pieces[i].target };
    copyStrided(dtypes[dtype].bytes, { bytes: source.bytes, layout: source }, target);
  });
  return bytes;
}

function compute(node: Node, operands: HostTensor[]): Uint8Array {
  const { dtype } = node;
  const values = (i: number): Elements => wideValues(operands[i]);
  switch (node.kind) {
    case "data":
      return node.read();
    case "constant":
      return encode(dtype, [node.value]);
    case "iota":
      return store(dtype, iota(elementCount(node.shape)));
    case "map":
      return store(dtype, map(node, operands.map(wideValues)));
    case "cast":
      if (operands[0].dtype === dtype) return denseBytes(operands[0]);
      return store(dtype, cast(operands[0].dtype, dtype, values(0)));
    case "reduce":
    case "scan":
      return store(dtype, fold(node, values(0)));
    case "argsort":
      return store(dtype, argsort(node, values(0)));
    case "matmul":
      return store(dtype, matmul(node, values(0), values(1)));
    case "gather":
      return store(dtype, gather(node, values(0), values(1)));
    case "scatter":
      return store(dtype, scatter(node, operands.map(wideValues)));
    case "assemble":
      return assemble(node, operands);
  }
}

function isLargeFloatMatmul(node: Node): node is MatmulNode {
  if (node.kind !== "matmul" || !isFloat(node.dtype)) return false;
  return elementCount(node.shape) * node.left.shape[2] > LARGE_MATMUL;
}

function float64View(shape: Shape, values: Elements): View {
  const read = (): Uint8Array => bytesOf(values);
  return { node: { kind: "data", dtype: "float64", shape, read }, ...denseLayout(shape) };
}

async function delegate(
  backend: Backend,
  node: MatmulNode,
  operands: HostTensor[],
): Promise<Uint8Array> {
  const [left, right] = operands.map((tensor) => float64View(tensor.shape, wideValues(tensor)));
  try {
    const [bytes] = await backend.run([{ ...node, dtype: "float64", left, right }]);
    return store(node.dtype, valuesOf({ dtype: "float64", bytes, ...denseLayout(node.shape) }));
  } catch (error) {
    if (error instanceof Unsupported) return compute(node, operands);
    throw error;
  }
}

/**
 * The slow, obvious back end that the others are judged by. It computes every float node in
 * float64 and rounds once. Large float matmuls go to `fastMatmul`, in float64.
 */
export function createReferenceBackend(fastMatmul?: Backend): Backend {
  return {
    async run(outputs) {
      const order = schedule(outputs);
      const freedAfter = lastUses(order, outputs);
      const buffers = new Map<Node, Uint8Array>();
      for (const node of order) {
        const operands = operandsOf(node).map((view) => tensorOf(view, buffers));
        const delegates = fastMatmul && isLargeFloatMatmul(node);
        buffers.set(
          node,
          delegates ? await delegate(fastMatmul, node, operands) : compute(node, operands),
        );
        for (const finished of freedAfter.get(node) ?? []) buffers.delete(finished);
      }
      return outputs.map((output) => {
        const bytes = buffers.get(output) as Uint8Array;
        // These two kinds can share memory with the caller's data.
        return output.kind === "data" || output.kind === "cast" ? new Uint8Array(bytes) : bytes;
      });
    },
  };
}
