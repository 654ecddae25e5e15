import { elementCount, isContiguous } from "../layout";
import {
  type CastNode,
  floatFunctions,
  type MapNode,
  type Node,
  operandsOf,
  type View,
} from "../primitives";

export type ElementwiseNode = MapNode | CastNode;

/** Elementwise nodes with one element count, computed by one shader. */
export interface FusedStep {
  readonly kind: "fused";
  readonly members: readonly ElementwiseNode[];
  /** The members that are needed afterwards. */
  readonly results: readonly ElementwiseNode[];
}

export type Step =
  FusedStep | Exclude<Node, ElementwiseNode | { kind: "data" | "constant" | "iota" }>;

/** Compile time grows faster than a shader's length. */
const MAX_WEIGHT = 192;
/** Keeps the views' dimensions within the parameter slots. */
const MAX_VIEWS = 32;
const longFunctions = new Set<string>([...floatFunctions, "pow", "atan2", "div", "rem"]);

export function weightOf(node: ElementwiseNode): number {
  return node.kind === "map" && longFunctions.has(node.fn) ? 24 : 1;
}

function isElementwise(node: Node): node is ElementwiseNode {
  return node.kind === "map" || node.kind === "cast";
}

function readsInOrder(view: View): boolean {
  const isWhole = elementCount(view.shape) === elementCount(view.node.shape);
  return isWhole && view.offset === 0 && isContiguous(view);
}

class Group {
  readonly members = new Set<ElementwiseNode>();
  /** For members that are read outside the group, how often. */
  private outsideReads = new Map<Node, number>();
  private inputs = new Set<Node>();
  private views = 0;
  private weight = 0;

  has(node: Node): boolean {
    return isElementwise(node) && this.members.has(node);
  }

  /** Adds the node unless the shader would get too large. A first node is always taken. */
  tryAdd(node: ElementwiseNode, reads: number, maxBindings: number): boolean {
    const outsideReads = new Map(this.outsideReads).set(node, reads);
    const inputs = new Set(this.inputs);
    let views = this.views;
    for (const { node: operand } of operandsOf(node)) {
      const remaining = outsideReads.get(operand);
      if (remaining === 1) outsideReads.delete(operand);
      else if (remaining) outsideReads.set(operand, remaining - 1);
      else if (operand.kind !== "constant") {
        views++;
        if (operand.kind !== "iota") inputs.add(operand);
      }
    }
    const weight = this.weight + weightOf(node);
    const bindings = inputs.size + outsideReads.size;
    const fits = bindings <= maxBindings && views <= MAX_VIEWS && weight <= MAX_WEIGHT;
    if (!fits && this.members.size > 0) return false;
    this.members.add(node);
    this.outsideReads = outsideReads;
    this.inputs = inputs;
    this.views = views;
    this.weight = weight;
    return true;
  }

  toStep(): FusedStep {
    const members = [...this.members];
    return {
      kind: "fused",
      members,
      results: members.filter((node) => this.outsideReads.has(node)),
    };
  }
}

/** The dispatching steps for scheduled nodes. Data, constants and iotas are left to their readers. */
export function planSteps(
  order: readonly Node[],
  outputs: readonly Node[],
  maxBindings: number,
): Step[] {
  const reads = new Map<Node, number>();
  const readNodes = [...outputs, ...order.flatMap(operandsOf).map((view) => view.node)];
  for (const node of readNodes) reads.set(node, (reads.get(node) ?? 0) + 1);

  const steps: Step[] = [];
  const openByCount = new Map<number, Group>();
  const close = (count: number): void => {
    const group = openByCount.get(count);
    if (group) steps.push(group.toStep());
    openByCount.delete(count);
  };

  for (const node of order) {
    if (node.kind === "data" || node.kind === "constant" || node.kind === "iota") continue;
    for (const view of operandsOf(node)) {
      const count = elementCount(view.node.shape);
      const canJoin = isElementwise(node) && readsInOrder(view);
      if (!canJoin && openByCount.get(count)?.has(view.node)) close(count);
    }
    if (!isElementwise(node)) {
      steps.push(node);
      continue;
    }
    const count = elementCount(node.shape);
    const readCount = reads.get(node) ?? 0;
    if (openByCount.get(count)?.tryAdd(node, readCount, maxBindings)) continue;
    close(count);
    const group = new Group();
    group.tryAdd(node, readCount, maxBindings);
    openByCount.set(count, group);
  }
  for (const count of openByCount.keys()) close(count);
  return steps;
}
