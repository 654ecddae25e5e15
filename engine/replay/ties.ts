import { denseBytes, denseTensor, type HostTensor } from "../../kernels/elements";
import type { Backend } from "../../kernels/primitives";
import type { Call } from "../ops/call";
import { denseNode } from "../ops/evaluate";
import { primitives } from "../ops/lowering/builder";
import { bindArguments } from "../ops/parameters";
import { overloadOf } from "../ops/plan";
import { countDiffering } from "./compare";
import type { Aligned } from "./recorded";

const p = primitives.float64;

/** Whether two sets of an op's results are the same once the choice among ties is taken out. */
export async function differOnlyInTies(
  call: Call,
  a: Aligned,
  b: Aligned,
  backend: Backend,
): Promise<boolean> {
  const { definition } = overloadOf(call.name);
  if (definition.kind !== "computed" || !definition.withoutTies) return false;
  const args = bindArguments(definition.args, call);

  const withoutTies = async (results: Aligned): Promise<HostTensor[]> => {
    const outputs = results
      .filter((result) => result !== null)
      .map((result) => p.data(result.dtype, result.shape, denseBytes(result)));
    const views = (definition.withoutTies?.(args, outputs, p) ?? []).map(p.load);
    const bytes = await backend.run(views.map((view) => denseNode(view, view.node.dtype)));
    return views.map((view, i) => denseTensor(view.node.dtype, view.shape, bytes[i]));
  };
  const [first, second] = [await withoutTies(a), await withoutTies(b)];
  return first.length > 0 && first.every((tensor, i) => countDiffering(tensor, second[i]) === 0);
}
