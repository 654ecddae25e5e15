import { dtypes } from "../dtype";
import { elementCount } from "../layout";
import { type Backend, lastUses, type Node, operandsOf, schedule, type View } from "../primitives";
import { type Instance, instantiate } from "./instance";
import { computeNode } from "./nodes";
import { Launch, type Operand } from "./operands";

/** A WebAssembly memory cannot shrink, so an instance that grew past this is not kept. */
const RETAINED_BYTES = 2 ** 29;

function byteLengthOf(node: Node): number {
  return elementCount(node.shape) * dtypes[node.dtype].bytes;
}

function runGraph(instance: Instance, outputs: readonly Node[]): Uint8Array[] {
  const { heap } = instance;
  const order = schedule(outputs);
  const freedAfter = lastUses(order, outputs);
  const addresses = new Map<Node, number>();
  const addressOf = (node: Node): number => addresses.get(node) as number;
  const locate = ({ node, shape, strides, offset }: View): Operand => {
    return { dtype: node.dtype, address: addressOf(node), shape, strides, offset };
  };
  for (const node of order) {
    const byteLength = byteLengthOf(node);
    addresses.set(node, heap.allocate(byteLength));
    if (byteLength > 0) {
      const launch = new Launch(instance);
      computeNode(launch, addressOf(node), node, operandsOf(node).map(locate));
      launch.finish();
    }
    for (const finished of freedAfter.get(node) ?? []) heap.free(addressOf(finished));
  }
  return outputs.map((node) =>
    heap.bytes.slice(addressOf(node), addressOf(node) + byteLengthOf(node)),
  );
}

/** The `cpu` lane's kernels, given the bytes of kernels.wasm. It compiles them on first use. */
export function createWasmBackend(wasm: Uint8Array): Backend {
  let module: WebAssembly.Module | undefined;
  let idle: Instance | undefined;
  return {
    async run(outputs) {
      module ??= new WebAssembly.Module(wasm as Uint8Array<ArrayBuffer>);
      const instance = idle ?? instantiate(module);
      // A data node's `read` may start another run, which must not share this memory.
      idle = undefined;
      try {
        return runGraph(instance, outputs);
      } finally {
        instance.heap.clear();
        if (instance.heap.bytes.length <= RETAINED_BYTES) idle = instance;
      }
    },
  };
}
