/** Follows each op that is dispatched: its writes, its views, and its place in the graph. */
import { isFloat } from "../../../kernels/dtype";
import type { Tensor } from "../api/tensor";
import { aten, type Returned } from "../runtime/dispatch";
import { handleOf } from "../runtime/handles";
import { edgeOf, moveEdge, type Node, resetState, stateOf } from "./graph";
import { gradEnabled } from "./modes";
import { beginNode, beginStep, type Call, copySlices, inputOf, slotsOf } from "./nodes";
import { AutogradError, checkSaved } from "./saved";
import { formulaOf, isConstant, readsSelf } from "./table";

type Run = () => Returned;

/** Their results share a storage with their argument, and no write is followed back to it. */
const UNTRACKED_ALIASES = new Set(["detach", "lift_fresh", "_unsafe_view", "view"]);

function noteWrite(tensor: Tensor, { frames }: Call): void {
  const { writes } = stateOf(tensor);
  writes.count++;
  writes.latest = frames[0];
}

function checkWritable(target: Tensor, { op }: Call): void {
  const { view } = stateOf(target);
  const edge = view ? view.base.edge : edgeOf(target);
  if (edge && "leaf" in edge) {
    throw new AutogradError(
      `${op}_ would change ${view ? "a view of " : ""}a leaf tensor that requires a gradient. ` +
        "Do that inside torch.noGrad(() => ...), or use the op without the underscore.",
    );
  }
  if (view?.isCut) {
    throw new AutogradError(
      `${op}_ would change a view that was made inside noGrad, while gradients are recorded. ` +
        "Make the view and change it both inside noGrad, or both outside.",
    );
  }
}

function recordView(call: Call, run: Run): Returned {
  const input = call.args[0] as Tensor;
  const state = stateOf(input);
  const isLeaf = state.edge !== null && "leaf" in state.edge;
  if (call.isInPlace && isLeaf && gradEnabled.current) checkWritable(input, call);
  const { base, baseHandle } = state.view ?? { base: state, baseHandle: handleOf(input) };
  const { finish, stepTo } = beginStep(call, state.view?.step ?? null);
  const isCut = !gradEnabled.current || (state.view?.isCut ?? false);
  const inputEdge = isCut ? null : edgeOf(input);
  const returned = run();
  finish(returned.outputs);
  if (call.isInPlace) noteWrite(input, call);
  if (call.isInPlace && isLeaf) return returned;
  returned.outputs.forEach((output, position) => {
    const step = stepTo(position);
    const view = { base, baseHandle, step, isCut, baseEdge: base.edge };
    resetState(output!, { writes: state.writes, view, edge: inputEdge && step.link(inputEdge) });
  });
  return returned;
}

/** After a write in place, `node` makes the tensor, and so part of the base that it views. */
function rebase(target: Tensor, node: Node): void {
  const state = stateOf(target);
  if (!state.view) return moveEdge(state, node.output(0));
  const written = { edge: node.output(0), handle: handleOf(target) };
  moveEdge(state.view.base, copySlices(state.view, written, node.forward).output(0));
}

function runUntracked(call: Call, tensors: readonly Tensor[], run: Run): Returned {
  const returned = run();
  for (const output of returned.outputs) {
    if (!output) continue;
    if (!tensors.includes(output)) {
      if (UNTRACKED_ALIASES.has(call.op)) stateOf(output).writes = stateOf(tensors[0]).writes;
    } else if (call.op === "detach") Object.assign(stateOf(output), { edge: null, view: null });
    else noteWrite(output, call);
  }
  return returned;
}

/** The call, with a copy in place of the argument that it overwrites, if its formula needs one. */
function withOldSelf(call: Call, othersNeedGradient: boolean): Call {
  if (!readsSelf(call, othersNeedGradient)) return call;
  const old = gradEnabled.during(false, () => aten("clone.default", [call.args[0]]));
  return { ...call, args: call.args.map((given) => (given === call.args[0] ? old : given)) };
}

/** `run` runs the op in the engine. */
export function recordOp(call: Call, run: Run): Returned {
  const tensors = slotsOf(call).map(({ tensor }) => tensor);
  tensors.forEach(checkSaved);
  const formula = formulaOf(call);
  const isRecorded = gradEnabled.current && !isConstant(call);
  if (formula?.isView && !isConstant(call) && tensors[0]) return recordView(call, run);
  const inputs = isRecorded ? tensors.map(inputOf) : [];
  const target = call.isInPlace ? tensors[0] : undefined;
  const changesCutView = isRecorded && target && stateOf(target).view?.base.edge;
  if (!inputs.some(Boolean) && !changesCutView) return runUntracked(call, tensors, run);

  const { out } = call.kwargs;
  if (tensors.some((tensor) => tensor === out && isFloat(tensor.dtype))) {
    throw new AutogradError(
      `${call.op} with { out } records no gradient, but an argument requires one. ` +
        "Leave out the option, or call it inside torch.noGrad(() => ...).",
    );
  }
  if (target) checkWritable(target, call);
  const saving = target ? withOldSelf(call, inputs.slice(1).some(Boolean)) : call;
  const { node, finish } = beginNode(saving, inputs);
  const returned = runUntracked(call, tensors, run);
  finish(returned.outputs);
  const isFirstOnly = formula && !formula.everyResult;
  returned.outputs.forEach((output, position) => {
    if (!output || !isFloat(output.dtype) || (isFirstOnly && position > 0)) return;
    if (output === target) rebase(target, node);
    else stateOf(output).edge = node.output(position);
  });
  return returned;
}
