/** The autograd graphs of earlier turns stay alive. The trace shows only the tensors that they hold. */
import { isFloat } from "../../../kernels/dtype";
import type { Op, Trace } from "../../trace/trace";
import type { Analysis, Suspicion } from "../analysis";
import { isView } from "../evidence/dataflow";
import { framesOf, lineText } from "../evidence/places";
import { blame, linkAt, opText, typeText } from "../evidence/wording";
import { type Holder, Holders, isProduct } from "./holders";
import { lastsToTheEnd, storageOf } from "./lifetimes";
import {
  bytesIn,
  growthOf,
  type Held,
  LEAST_TURNS,
  loopDepth,
  type Pile,
  WARNING_FROM_BYTES,
} from "./piles";

const NOTE_FROM_BYTES = 2 ** 18;

const reasons: Record<Holder["kind"], string> = {
  total:
    "folds a result that still has its autograd graph into a running one, which keeps the graph of every turn",
  state:
    "gives a result that the next turn takes in with its autograd graph, so the graph never ends",
  collected:
    "gives a result that stays alive with its autograd graph. What holds it, such as a list or a hook, runs no op, so this is the nearest line that the trace shows",
};

const fixes: Record<Holder["kind"], string> = {
  total:
    "Take `.item()` or `.detach()` of each turn's result, or run the loop under `torch.no_grad()`.",
  state:
    "Call `.detach()` on what is carried into the next turn, and drop `retain_graph=True`. With no backward pass, use `torch.no_grad()`.",
  collected: "Store its `.item()` or `.detach()`, or run the loop under `torch.no_grad()`.",
};

/** For each op that was differentiated, the index of the first op that did so. */
export type FirstBackward = ReadonlyMap<number, number>;

function middleOf(pile: Pile): number {
  return Math.floor(pile.length / 2) - 1;
}

/** The part of a pile that neither a first backward pass nor a later op is still to use. */
function idlePart(pile: Pile, firstBackward: FirstBackward): Pile {
  const peak = pile[pile.length - 1].turnEnd;
  return pile.filter(({ maker, users }) => {
    const passes = [maker, ...users].flatMap(({ index }) => firstBackward.get(index) ?? []);
    if (passes.length > 0) return passes.some((index) => index < peak);
    return !users.some((op) => op.index > peak && !isView(op));
  });
}

/** It is used up within the line or the model's call that made it, so the script hardly holds it. */
function isTemporary(trace: Trace, held: Held): boolean {
  const { maker, value, storage, users, turnEnd } = held;
  const forward = users.filter((op) => !op.backward);
  if (forward.some(({ name }) => name.startsWith("aten.detach"))) return false;
  const uses = forward.filter((op) => !isView(op) && op.scalar === undefined);
  // What is written in place is passed on as the result, and may be what the script collects.
  const onlyReads = ({ writes }: Op) =>
    writes.every(({ after }) => storageOf(trace, after) !== storage);
  if (!uses.some(onlyReads) || uses.some(({ index }) => index > turnEnd)) return false;
  if (trace.observations.some((each) => storageOf(trace, each.value) === storage)) return false;
  const views = forward.filter(isView).flatMap(({ results }) => results);
  const isNamed = [value, ...views].some((each) => trace.storages.nameOf(each));
  if (!isNamed && uses.every(({ site }) => site === maker.site)) return true;
  const depth = loopDepth(trace, held);
  const frames = framesOf(maker.site);
  const isInCall = (op: Op) => op.scope?.module && framesOf(op.site)[depth] === frames[depth];
  return frames.length > depth + 1 && [maker, ...uses].every(isInCall);
}

/** Backward passes still read it turns after its last use, as with `retain_graph=True`. */
function isRetained({ maker, users, turnEnd }: Held): boolean {
  const lastUse = users.findLast((op) => !op.backward) ?? maker;
  const twoTurnsOn = lastUse.index + 2 * (turnEnd - maker.index);
  return users.some((op) => op.backward && op.index > twoTurnsOn);
}

/** Autograd recorded it, and nothing took it out of the graph. */
function hasGraph({ maker, value, users }: Held): boolean {
  const isDetached = users.some((op) => !op.backward && op.name.startsWith("aten.detach"));
  return maker.tracked === true && isFloat(value.dtype) && !isDetached;
}

/** A loop over layers multiplies by other weights at each turn, and ends with the model. */
function repeatsOneModel(trace: Trace, [first, second]: Pile): boolean {
  const factorsIn = ({ maker, turnEnd }: Held) =>
    trace.ops
      .slice(maker.index, turnEnd)
      .filter(isProduct)
      .flatMap(({ inputs }) => inputs.map((input) => storageOf(trace, input)));
  const earlier = new Set(factorsIn(first));
  return earlier.size === 0 || factorsIn(second).some((factor) => earlier.has(factor));
}

function suspicionOf(trace: Trace, { kind, op }: Holder, piles: readonly Pile[]): Suspicion[] {
  const { bytes, text, repeats } = growthOf(piles);
  if (bytes < NOTE_FROM_BYTES) return [];
  const largest = piles.reduce((a, b) => (bytesIn(b) > bytesIn(a) ? b : a));
  const held = largest[middleOf(largest)];
  const { maker, value, users } = held;
  // A sequence that is unrolled once and let go has a natural end.
  const isBounded =
    kind === "state" && !lastsToTheEnd(trace, value) && !users.some((each) => each.backward);
  // What a model returns is held by the line that called it.
  const frames = [op.site, ...(op.site.callers ?? [])].reverse();
  const caller = op.scope?.module ? frames.at(loopDepth(trace, held)) : undefined;
  const site = { ...op.site, file: (caller ?? op.site).file, line: (caller ?? op.site).line };
  const subject = site.line === op.site.line ? opText(trace, op) : "This call";
  const saved = `${typeText(value)} from ${opText(trace, maker)}`;
  return [
    {
      rule: "memory-growth",
      severity: bytes >= WARNING_FROM_BYTES && !isBounded ? "warning" : "note",
      ...blame({ ...op, site }),
      message: `${text} ${subject} ${reasons[kind]}. The largest part is the ${saved} on ${lineText(maker.site, site)}.`,
      fix: fixes[kind],
      chain: [
        linkAt(maker.site, `${saved} is saved for a backward pass`, maker),
        linkAt(site, `the result of ${opText(trace, op)} keeps the graph alive`, op),
      ],
      repeats,
      spoils: [],
    },
  ];
}

/** The findings, and the piles that they explain. */
export function keptGraphs(
  analysis: Analysis,
  piles: readonly Pile[],
  firstBackward: FirstBackward,
) {
  const { trace } = analysis;
  const idle = piles
    .map((pile) => idlePart(pile, firstBackward))
    .filter((pile) => pile.length >= LEAST_TURNS);
  const inGraph = idle.filter((pile) => {
    const held = pile[middleOf(pile)];
    return isRetained(held) || isTemporary(trace, held);
  });
  const bySite = new Map<number, { holder: Holder; piles: Pile[] }>();
  const withGraph = idle.filter((pile) => {
    const held = pile[middleOf(pile)];
    // With `create_graph=True`, a second backward pass has a use for it.
    return hasGraph(held) && !isRetained(held);
  });
  const holders = inGraph.length + withGraph.length > 0 ? new Holders(analysis) : null;
  for (const pile of new Set([...inGraph, ...idle])) {
    const holder = holders?.of(pile[middleOf(pile)], pile[middleOf(pile) + 1].turnEnd);
    if (!holder || (holder.kind === "state" && !repeatsOneModel(trace, pile))) continue;
    const known = bySite.get(holder.op.site.id);
    // Where nothing later lives on, a hook holds this very tensor, with or without a graph.
    const isHooked = holder.kind === "collected" && holder.op === pile[middleOf(pile)].maker;
    const isKeptAsItIs = holder.kind !== "state" && holder.op.tracked && withGraph.includes(pile);
    if (known) known.piles.push(pile);
    else if (isKeptAsItIs || (inGraph.includes(pile) && !isHooked))
      bySite.set(holder.op.site.id, { holder, piles: [pile] });
  }
  const groups = [...bySite.values()];
  return {
    suspicions: groups.flatMap((group) => suspicionOf(trace, group.holder, group.piles)),
    explained: new Set(groups.flatMap((group) => group.piles.flat())),
  };
}
