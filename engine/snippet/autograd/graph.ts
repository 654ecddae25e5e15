/** What autograd knows of each tensor, and the graph that joins them. */
import type { Tensor } from "../api/tensor";
import type { Handle, Place } from "../messages";
import { handleOf } from "../runtime/handles";

export type Gradients = readonly (Tensor | null)[];

/** Where a tensor's gradient goes: to an output of the op that made it, or to a leaf. */
export type Edge = Output | Leaf;

export interface Output {
  readonly node: Node;
  readonly position: number;
  /** The tensor that keeps this output's gradient, after `retainGrad`. */
  retainer?: State;
}

export interface Leaf {
  readonly leaf: State;
}

/** The gradient is brought to the shape, dtype and device that the input had. */
export interface Input {
  readonly edge: Edge;
  readonly handle: Handle;
}

/** The op that a node differentiates. */
export interface Forward {
  readonly frames: Place[];
  /** Its index in the trace, once it has run. */
  index?: number;
}

let nodesMade = 0;

export class Node {
  /** A node comes after those of its inputs, so this is a topological order. */
  readonly order = nodesMade++;
  readonly outputs: Output[] = [];
  /** Set by a backward pass that did not retain the graph. */
  isFreed = false;

  constructor(
    readonly name: string,
    readonly forward: Forward,
    readonly inputs: readonly (Input | null)[],
    /** From the outputs' gradients to those of the inputs that are wanted. */
    readonly backward: (gradients: Gradients, wanted: readonly boolean[]) => Gradients,
  ) {}

  output(position: number): Output {
    return (this.outputs[position] ??= { node: this, position });
  }
}

/** Counts the writes to a storage. All of its views share one. */
export interface Writes {
  count: number;
  latest: Place | undefined;
}

/** One view op on the way from a base to a view of it. */
export interface Step {
  readonly previous: Step | null;
  /** A new node for this op, whose input is `edge`. */
  link(edge: Edge): Output;
  /** The same view of another tensor. */
  apply(tensor: Tensor): Tensor;
  /** The gradient of its input, from that of the view. */
  transpose(gradient: Tensor): Tensor;
}

export interface ViewOfBase {
  readonly base: State;
  readonly baseHandle: Handle;
  readonly step: Step;
  /** Made in `noGrad`, so no gradient flows from it to its base. */
  readonly isCut: boolean;
  /** The base's edge when this view's own was made. */
  baseEdge: Edge | null;
}

export interface State {
  edge: Edge | null;
  grad: Tensor | null;
  writes: Writes;
  view: ViewOfBase | null;
  /** On a tensor saved for the backward pass: the count of writes then, and who saved it. */
  saved?: { count: number; by: () => Node };
}

const states = new WeakMap<Tensor, State>();

export function resetState(tensor: Tensor, fields: Partial<State> = {}): State {
  const writes = { count: 0, latest: undefined };
  const state = { edge: null, grad: null, view: null, writes, ...fields };
  states.set(tensor, state);
  return state;
}

export function stateOf(tensor: Tensor): State {
  handleOf(tensor);
  return states.get(tensor) ?? resetState(tensor);
}

export function stepsOf({ step }: ViewOfBase): Step[] {
  const steps = [];
  for (let next: Step | null = step; next; next = next.previous) steps.push(next);
  return steps.toReversed();
}

/** `retainGrad` follows a tensor through in-place ops. */
export function moveEdge(state: State, edge: Edge | null): void {
  const old = state.edge;
  if (old && "node" in old && old.retainer === state) {
    old.retainer = undefined;
    if (edge && "node" in edge) edge.retainer = state;
  }
  state.edge = edge;
}

/** Null if the tensor needs no gradient. A view follows its base through in-place ops. */
export function edgeOf(tensor: Tensor): Edge | null {
  const state = stateOf(tensor);
  const { view } = state;
  if (!view || view.isCut || view.baseEdge === view.base.edge) return state.edge;
  const baseEdge = (view.baseEdge = view.base.edge);
  moveEdge(state, baseEdge && stepsOf(view).reduce((edge, step) => step.link(edge), baseEdge));
  return state.edge;
}

/** What PyTorch prints after the values of a tensor that needs a gradient. */
export function gradientSuffixes(tensor: Tensor): string[] {
  const edge = edgeOf(tensor);
  if (!edge) return [];
  return ["node" in edge ? `grad_fn=<${edge.node.name}>` : "requires_grad=True"];
}
