import type { Node, View } from "../../../kernels/primitives";
import { copyOf } from "./structure";
import { expand } from "./views";

const conditions = new WeakMap<Node, View>();

/**
 * `value`, with a mark on the elements where PyTorch's own answer is undefined or differs between
 * its devices and versions. Any recorded result passes there. It is never for mere inaccuracy.
 */
export function unspecifiedWhere(condition: View, value: View): View {
  const marked = copyOf(value);
  conditions.set(marked.node, expand(condition, value.shape));
  return marked;
}

export function unspecifiedIn(node: Node): View | undefined {
  return conditions.get(node);
}
