import type { Op } from "../../trace/trace";
import type { Analysis, Suspicion } from "../analysis";
import { lineText } from "../evidence/places";
import { blame, linkAt, opText } from "../evidence/wording";
import { keepsGraph } from "./holders";
import type { FirstBackward } from "./kept-graphs";

/** A backward pass frees a graph's tensors, but a running total still keeps its nodes. */
export function spentGraphs(
  { trace, flow, lineage }: Analysis,
  step: readonly Op[],
  firstBackward: FirstBackward,
): Suspicion[] {
  const [op, next] = step.slice(-2);
  const isTotal = /^aten\.add_?\.Tensor/.test(op.name) && !op.scope?.library;
  if (!isTotal || firstBackward.has(op.index) || op.results[0].shape.length > 0) return [];
  if (!flow.consumersOf(op).includes(next) || !keepsGraph(next, op)) return [];
  const sources = (of: Op) => lineage.sourcesOf(of).filter((source) => keepsGraph(of, source));
  const terms = sources(op).filter((source) => !step.includes(source));
  const isSpent = ({ index }: Op) => (firstBackward.get(index) ?? Infinity) < next.index;
  const loss = [...terms, ...terms.flatMap(sources)].find(isSpent);
  if (!loss) return [];
  const adds = `${opText(trace, op)} adds the result of ${lineText(loss.site, op.site)} without detaching it`;
  return [
    {
      rule: "memory-growth",
      severity: "note",
      ...blame(op),
      message: `A running total keeps the graph of every turn. ${adds}, turn after turn. The backward pass has freed the graphs' tensors, but unless gradients are off here, their nodes pile up in host memory.`,
      fix: "Add `.item()` or `.detach()` of it.",
      chain: [
        linkAt(loss.site, `${opText(trace, loss)} gives a result with a graph`, loss),
        linkAt(op.site, adds, op),
      ],
      repeats: { firstIteration: 0, count: step.length },
      spoils: [],
    },
  ];
}
