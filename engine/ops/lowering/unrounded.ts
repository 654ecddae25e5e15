import { type Node, operandsOf, type View } from "../../../kernels/primitives";

const marked = new WeakSet<Node>();

/**
 * Tells the allowance that every kernel keeps the steps from `inputs` to `value` in its float32
 * accumulator. By default, any step of a 16-bit op may round to that dtype.
 */
export function unrounded<V extends View>(value: V, inputs: readonly (View | null)[]): V {
  const boundary = new Set(inputs.map((input) => input?.node));
  const mark = (node: Node): void => {
    if (marked.has(node) || boundary.has(node)) return;
    marked.add(node);
    for (const operand of operandsOf(node)) mark(operand.node);
  };
  mark(value.node);
  return value;
}

export function isUnrounded(node: Node): boolean {
  return marked.has(node);
}
