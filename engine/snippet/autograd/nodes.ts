/** Turns an op that has run into a node of the graph. */
import type { Tensor } from "../api/tensor";
import type { Place } from "../messages";
import { aten, dispatch, type Keywords, type OpArgument } from "../runtime/dispatch";
import { handleOf, isTensor } from "../runtime/handles";
import { type Saved, zeros } from "./formula";
import {
  type Edge,
  edgeOf,
  type Forward,
  type Gradients,
  type Input,
  Node,
  type Step,
  stepsOf,
  type ViewOfBase,
} from "./graph";
import { AutogradError, onLine, save } from "./saved";
import { formulaOf, nodeName, type OpName } from "./table";

export interface Call extends OpName {
  args: readonly OpArgument[];
  kwargs: Keywords;
  frames: Place[];
  /** Shared by the call's copies and nodes. */
  forward: Forward;
}

/** A tensor among the arguments. `item` is its place in a list. */
export interface Slot {
  parameter: string;
  item: number | null;
  tensor: Tensor;
}

type Named = [parameter: string, given: OpArgument];

function named(call: Call): Named[] {
  const names = (formulaOf(call)?.parameters ?? []).map((name) => name.split(">"));
  const keyword = (key: string) => names.find(([name]) => name === key)?.at(-1) ?? key;
  return [
    ...call.args.map((given, i): Named => [names[i]?.at(-1) ?? `${i}`, given]),
    ...Object.entries(call.kwargs).map(([key, given]): Named => [keyword(key), given]),
  ].filter(([, given]) => given !== undefined && given !== null);
}

export function slotsOf(call: Call): Slot[] {
  return named(call).flatMap(([parameter, given]): Slot[] => {
    if (isTensor(given)) return [{ parameter, item: null, tensor: given }];
    if (!Array.isArray(given)) return [];
    return given.flatMap((tensor, item) => (isTensor(tensor) ? [{ parameter, item, tensor }] : []));
  });
}

export function inputOf(tensor: Tensor): Input | null {
  const edge = edgeOf(tensor);
  return edge && { edge, handle: handleOf(tensor) };
}

function missingFormula(call: Call, parameter?: string): AutogradError {
  const which = parameter ? ` for its ${parameter}` : "";
  return new AutogradError(
    `aten.${call.op}.${call.overload}${onLine(call.frames[0])} has no derivative${which}. ` +
      "Call detach() on that input, or compute the result with other ops.",
  );
}

/** Saves the arguments now. `finish` saves the results, once the op has run. */
export function beginNode(call: Call, inputs: readonly (Input | null)[]) {
  const formula = formulaOf(call);
  const slots = slotsOf(call);
  const keep = (given: OpArgument): OpArgument => {
    if (Array.isArray(given)) return given.map(keep);
    return isTensor(given) ? save(given, () => node) : given;
  };
  const kept = Object.fromEntries(named(call).map(([name, given]) => [name, keep(given)]));

  function backward(gradients: Gradients, isWanted: readonly boolean[]): Gradients {
    if (!formula) throw missingFormula(call);
    const wanted = [...new Set(slots.filter((_, i) => isWanted[i]).map((slot) => slot.parameter))];
    const lacking = wanted.find((name) => !formula.differentiable.includes(name));
    if (lacking) throw missingFormula(call, lacking);
    const found = formula.backward({ ...kept, g: gradients[0], gradients } as Saved, wanted);
    return slots.map(({ parameter, item }, i) => {
      const gradient = isWanted[i] ? found[parameter] : null;
      return isTensor(gradient) || !gradient ? gradient : gradient[item ?? 0];
    });
  }

  const { forward } = call;
  const node: Node = new Node(nodeName(call), forward, inputs, backward);
  return {
    node,
    finish(results: Gradients): void {
      const saved = results.map(keep);
      Object.assign(kept, { result: saved[0], results: saved });
    },
  };
}

/** Notes a view op before it runs. The function gives the step to one of its results. */
export function beginStep(call: Call, previous: Step | null) {
  const handle = handleOf(call.args[0] as Tensor);
  const { node, finish } = beginNode(call, []);
  const linked = new WeakMap<Edge, Node>();

  const stepTo = (position: number): Step => ({
    previous,
    link(edge) {
      const known = linked.get(edge);
      const fresh = known ?? new Node(node.name, node.forward, [{ edge, handle }], node.backward);
      linked.set(edge, fresh);
      return fresh.output(position);
    },
    apply(tensor) {
      const args = [call.op === "view" ? tensor.contiguous() : tensor, ...call.args.slice(1)];
      return dispatch(`aten.${call.op}.${call.overload}`, args, call.kwargs).outputs[position]!;
    },
    transpose(gradient) {
      const gradients = Array.from({ length: position + 1 }, (_, i) =>
        i === position ? gradient : null,
      );
      return sumToShape(node.backward(gradients, [true])[0]!, handle.shape);
    },
  });
  return { finish, stepTo };
}

/** The node of a base after a write through a view of it. `written` is the view's new edge. */
export function copySlices(view: ViewOfBase, written: Input, forward: Forward): Node {
  const steps = stepsOf(view);
  const before = view.base.edge && { edge: view.base.edge, handle: view.baseHandle };

  function outsideView(gradient: Tensor): Tensor {
    const inside = zeros(written.handle.shape, gradient).add_(1);
    const region = steps.reduceRight((marks, step) => step.transpose(marks), inside);
    return aten("masked_fill.Scalar", [gradient, region.ne(0), 0]);
  }

  return new Node("CopySlices", forward, [before, written], ([gradient], wanted) => [
    wanted[0] ? outsideView(gradient!) : null,
    wanted[1] ? steps.reduce((part, step) => step.apply(part), gradient!) : null,
  ]);
}

/** Undoes broadcasting. */
export function sumToShape(gradient: Tensor, shape: readonly number[]): Tensor {
  const added = gradient.shape.length - shape.length;
  if (added < 0) return sumToShape(gradient, shape.slice(-added)).reshape(shape);
  if (shape.length === 0) return added === 0 ? gradient : gradient.sum();
  const dims = gradient.shape.flatMap((size, dim) =>
    dim < added || (shape[dim - added] === 1 && size !== 1) ? [dim] : [],
  );
  const summed = dims.length > 0 ? gradient.sum(dims, true) : gradient;
  return added > 0 ? summed.view(shape) : summed;
}
