/** Every turn of a loop leaves memory behind that the script has no use for. */
import type { Rule } from "./analysis";
import { keptGraphs } from "./memory/kept-graphs";
import { loopsIn, pilesOf } from "./memory/piles";
import { pinnedStorage } from "./memory/pinned-storages";
import { spentGraphs } from "./memory/spent-graphs";

export const memoryGrowth: Rule = async (analysis) => {
  const firstBackward = new Map<number, number>();
  for (const { backward, index, tracked } of analysis.ops.toReversed()) {
    // A pass with `create_graph=True` adds to the graph, for a later pass to use.
    if (tracked) continue;
    if (backward && backward.forward !== null) firstBackward.set(backward.forward, index);
  }
  const loops = loopsIn(analysis);
  const piles = loops.flatMap((step) => pilesOf(analysis, step));
  const { suspicions, explained } = keptGraphs(analysis, piles, firstBackward);
  const others = piles.filter((pile) => !pile.some((held) => explained.has(held)));
  return [
    ...suspicions,
    ...others.flatMap((pile) => pinnedStorage(analysis.trace, pile)),
    ...loops.flatMap((step) => spentGraphs(analysis, step, firstBackward)),
  ];
};
