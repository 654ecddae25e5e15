/** The backward pass. Nothing here recurses, so a graph may be of any depth. */
import { sameShape } from "../../../kernels/layout";
import type { Tensor } from "../api/tensor";
import { aten } from "../runtime/dispatch";
import { type Edge, edgeOf, type Node, type State, stateOf, type Writes } from "./graph";
import { gradEnabled, runningNode } from "./modes";
import { autocastSettings, NO_AUTOCAST } from "./precision";
import { sumToShape } from "./nodes";
import { AutogradError } from "./saved";

export interface Root {
  output: Tensor;
  gradient: Tensor | undefined;
}

function whileDifferentiating<Result>(callback: () => Result): Result {
  return gradEnabled.during(false, () => autocastSettings.during(NO_AUTOCAST, callback));
}

function seed({ output, gradient }: Root): [Edge, Tensor] {
  const edge = edgeOf(output);
  const shape = `[${output.shape.join(", ")}]`;
  if (!edge) {
    throw new AutogradError(
      "This tensor has no gradient: nothing that it was computed from has requiresGrad, " +
        "or it was computed inside noGrad, after detach() or through integers.",
    );
  }
  if (gradient && !sameShape(gradient.shape, output.shape)) {
    throw new AutogradError(
      `The gradient has shape [${gradient.shape.join(", ")}], but must have the output's, ${shape}.`,
    );
  }
  if (!gradient && output.numel() !== 1) {
    throw new AutogradError(
      `An output of shape ${shape} needs a gradient: pass one, or reduce it with sum() or mean().`,
    );
  }
  return [edge, gradient?.to(output) ?? aten("ones_like.default", [output])];
}

/** Earliest first. */
function nodesBehind(edges: readonly Edge[]): Node[] {
  const nodes = new Set(edges.flatMap((edge) => ("node" in edge ? [edge.node] : [])));
  for (const node of nodes) {
    for (const input of node.inputs) if (input && "node" in input.edge) nodes.add(input.edge.node);
  }
  return [...nodes].toSorted((a, b) => a.order - b.order);
}

/** The gradient at each edge that `isGoal` accepts, where one arrives. */
function propagate(
  roots: readonly Root[],
  isGoal: (edge: Edge) => boolean,
  retainGraph: boolean,
): Map<Edge, Tensor> {
  const totals = new Map<Edge, Tensor>();
  const add = (edge: Edge, gradient: Tensor) =>
    totals.set(edge, totals.get(edge)?.add(gradient) ?? gradient);
  for (const root of roots) add(...seed(root));

  const needed = new Set<Node>();
  const isWanted = (edge: Edge) => isGoal(edge) || ("node" in edge && needed.has(edge.node));
  for (const node of nodesBehind([...totals.keys()])) {
    if (node.inputs.some((input) => input && isWanted(input.edge))) needed.add(node);
  }

  for (const node of [...needed].toReversed()) {
    const arrived = Array.from(node.outputs, (output) => totals.get(output) ?? null);
    if (!arrived.some(Boolean)) continue;
    const wanted = node.inputs.map((input) => input !== null && isWanted(input.edge));
    runningNode.during(node, () => {
      node.backward(arrived, wanted).forEach((gradient, i) => {
        const input = node.inputs[i];
        if (!gradient || !input) return;
        const { shape, dtype, device } = input.handle;
        add(input.edge, sumToShape(gradient, shape).to({ dtype, device }));
      });
    });
    if (!retainGraph) node.isFreed = true;
  }
  return new Map([...totals].filter(([edge]) => isGoal(edge)));
}

function keeperOf(edge: Edge): State | undefined {
  if ("node" in edge) return edge.retainer;
  return edge.leaf.edge ? edge.leaf : undefined;
}

/** Adds to the `grad` of every leaf, and of every tensor that retains its own. */
export function accumulateGradients(root: Root, retainGraph: boolean): void {
  whileDifferentiating(() => {
    // Each `grad` is changed in place later, so no two may share a storage.
    const taken = new Set<Writes>(root.gradient && [stateOf(root.gradient).writes]);
    const totals = propagate([root], (edge) => keeperOf(edge) !== undefined, retainGraph);
    for (const [edge, gradient] of totals) {
      const keeper = keeperOf(edge)!;
      const state = stateOf(gradient);
      if (keeper.grad) keeper.grad.add_(gradient);
      else if (taken.has(state.writes) || !gradient.isContiguous()) keeper.grad = gradient.clone();
      else {
        taken.add(state.writes);
        state.view = null;
        keeper.grad = gradient;
      }
    }
  });
}

/** Null for an input that the outputs do not depend on. */
export function gradientsOf(
  roots: readonly Root[],
  inputs: readonly Tensor[],
  retainGraph: boolean,
): (Tensor | null)[] {
  const edges = inputs.map((input, i) => {
    const edge = edgeOf(input);
    if (edge) return edge;
    throw new AutogradError(
      `Input ${i} requires no gradient: call requiresGrad_() before using it.`,
    );
  });
  const goals = new Set(edges);
  const totals = whileDifferentiating(() =>
    propagate(roots, (edge) => goals.has(edge), retainGraph),
  );
  return edges.map((edge) => totals.get(edge) ?? null);
}
