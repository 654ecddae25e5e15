import { denseLayout } from "../layout";
import type { ScatterNode } from "../primitives";
import type { Commands } from "./commands";
import { combinerFunctions } from "./fold";
import { Kernel, type Stored, type StoredView, wordBytes } from "./kernel";

/** The most updates that one thread combines. Longer runs are folded as a tree first. */
const MAX_RUN = 64;

/** Consecutive runs of `order`, each given by where it ends. */
interface Runs {
  readonly order: Uint32Array;
  readonly ends: Uint32Array;
}

/** The updates of each element, in their order. With `lastOnly`, just the one that wins. */
function groupByTarget(index: Int32Array, size: number, lastOnly: boolean): Runs {
  const ends = new Uint32Array(size);
  for (const target of index) {
    if (target >= 0 && target < size) ends[target] = lastOnly ? 1 : ends[target] + 1;
  }
  const next = new Uint32Array(size);
  for (let target = 1; target < size; target++) {
    next[target] = ends[target - 1];
    ends[target] += ends[target - 1];
  }
  const order = new Uint32Array(ends[size - 1]);
  index.forEach((target, update) => {
    if (target >= 0 && target < size) order[lastOnly ? next[target] : next[target]++] = update;
  });
  return { order, ends };
}

/** Cuts runs into short ones, and gives the runs that combine their results. */
function shorten({ order, ends }: Runs): { short: Runs; remaining: Runs } {
  const shortEnds: number[] = [];
  const remainingEnds = ends.map((end, run) => {
    for (let start = run === 0 ? 0 : ends[run - 1]; start < end; start += MAX_RUN) {
      shortEnds.push(Math.min(start + MAX_RUN, end));
    }
    return shortEnds.length;
  });
  return {
    short: { order, ends: Uint32Array.from(shortEnds) },
    remaining: { order: Uint32Array.from(shortEnds.keys()), ends: remainingEnds },
  };
}

/** One element for each run. Without a base, no run may be empty. */
function foldRuns(
  commands: Commands,
  { fn, dtype }: ScatterNode,
  runs: Runs,
  updates: StoredView,
  base?: StoredView,
): Stored {
  const order = commands.upload(runs.order, 4);
  const ends = commands.upload(runs.ends, 4);
  const result = commands.allocate(runs.ends.length, wordBytes(dtype));
  const kernel = new Kernel();
  const update = kernel.read(updates, kernel.load(order, "i"));
  const body = /* wgsl */ `
    var i = 0u;
    if (thread > 0u) { i = ${kernel.load(ends, "thread - 1u")}; }
    var total = ${base ? kernel.read(base, "thread") : `${update}; i++`};
    for (; i < ${kernel.load(ends, "thread")}; i++) {
      total = ${fn === "assign" ? update : `${combinerFunctions[fn]}_${dtype}(total, ${update})`};
    }
    ${kernel.output(result)}[thread] = total;`;
  commands.forEachThread(kernel, runs.ends.length, MAX_RUN * 32, body);
  commands.release(order);
  commands.release(ends);
  return result;
}

function combineInto(
  commands: Commands,
  node: ScatterNode,
  runs: Runs,
  updates: StoredView,
  base: StoredView,
): Stored {
  const isShort = runs.ends.every(
    (end, run, ends) => end - (run === 0 ? 0 : ends[run - 1]) <= MAX_RUN,
  );
  if (isShort) return foldRuns(commands, node, runs, updates, base);
  const { short, remaining } = shorten(runs);
  const stored = foldRuns(commands, node, short, updates);
  const result = combineInto(
    commands,
    node,
    remaining,
    { stored, ...denseLayout([short.ends.length]) },
    base,
  );
  commands.release(stored);
  return result;
}

/** Atomics would add floats in a different order on each run, so the host groups the updates. */
export function scatter(
  commands: Commands,
  node: ScatterNode,
  base: StoredView,
  index: Int32Array,
  updates: StoredView,
): Stored {
  const runs = groupByTarget(index, node.shape[0], node.fn === "assign");
  return combineInto(commands, node, runs, updates, base);
}
