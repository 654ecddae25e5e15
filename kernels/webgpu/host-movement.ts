/** What remains of oversize nodes when there is no arithmetic to do, only elements to move. */
import { dtypes } from "../dtype";
import {
  allocate,
  bytesOf,
  copyStrided,
  denseBytes,
  type Element,
  encode,
  valuesOf,
} from "../elements";
import { denseLayout, elementCount } from "../layout";
import type { ArgsortNode, AssembleNode, GatherNode } from "../primitives";
import { tensorOf } from "./host-views";

export function iotaOnHost(count: number): Uint8Array {
  return bytesOf(new Int32Array(count).map((_, i) => i));
}

export function assembleOnHost({ dtype, shape, fill, pieces }: AssembleNode): Uint8Array {
  const count = elementCount(shape);
  const bytes = bytesOf(allocate(dtype, count));
  const itemBytes = dtypes[dtype].bytes;
  const filler = {
    bytes: encode(dtype, [fill]),
    layout: { shape: [count], strides: [0], offset: 0 },
  };
  copyStrided(itemBytes, filler, { bytes, layout: denseLayout([count]) });
  for (const { source, target } of pieces) {
    copyStrided(
      itemBytes,
      { bytes: tensorOf(source).bytes, layout: source },
      { bytes, layout: target },
    );
  }
  return bytes;
}

export function gatherOnHost(node: GatherNode): Uint8Array {
  const itemBytes = dtypes[node.dtype].bytes;
  const source = denseBytes(tensorOf(node.source));
  const index = valuesOf(tensorOf(node.index)) as Int32Array;
  const bytes = new Uint8Array(index.length * itemBytes);
  index.forEach((from, to) => {
    if (from < 0 || from >= node.source.shape[0]) return;
    for (let i = 0; i < itemBytes; i++) bytes[to * itemBytes + i] = source[from * itemBytes + i];
  });
  return bytes;
}

function isBelow(a: Element, b: Element): boolean {
  return a < b || (Number.isNaN(b) && !Number.isNaN(a));
}

/** The order of a single row, from the orders of its two halves. */
export function mergeOrders(
  { source, descending }: ArgsortNode,
  parts: readonly Uint8Array[],
): Uint8Array {
  const values = valuesOf(tensorOf(source));
  const [first, second] = parts.map(
    ({ buffer, byteOffset, length }) => new Int32Array(buffer, byteOffset, length / 4),
  );
  const overtakes = (late: Element, early: Element) =>
    descending ? isBelow(early, late) : isBelow(late, early);
  const order = new Int32Array(values.length);
  for (let i = 0, j = 0; i + j < order.length;) {
    const late = first.length + second[j];
    const takesLate =
      i === first.length || (j < second.length && overtakes(values[late], values[first[i]]));
    order[i + j] = takesLate ? late : first[i];
    if (takesLate) j++;
    else i++;
  }
  return bytesOf(order);
}
