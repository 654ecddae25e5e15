/** Dropout runs again to undo or to recompute its first run, and draws another mask. */
import type { Op, Value } from "../../trace/trace";
import type { Analysis, Suspicion } from "../analysis";
import { type Mismatch, mismatchesIn, mismatchLink } from "../evidence/comparisons";
import { shortName } from "../evidence/dataflow";
import { bySteps } from "../evidence/loops";
import { lineText } from "../evidence/places";
import { blame } from "../evidence/wording";
import { isDropout } from "../paths/different-cause";
import { areEqual, fingerprintOf } from "../repeatability/reruns";
import { drawLink, type DrawStep, isDraw, stateKey, stepsInsideAny } from "./random-steps";

interface Replay {
  readonly first: DrawStep;
  readonly again: DrawStep;
}

/** On the CPU, the mask is drawn into an `empty_like` of the input. */
function inputOf(op: Op): Value {
  const [input] = op.inputs;
  return (shortName(op) === "bernoulli_" && input.producer?.inputs.at(0)) || input;
}

/** By the later op: calls on a tensor that dropout has had before, from a state that it has not. */
function replaysIn({ trace }: Analysis): Map<Op, Replay> {
  const recomputed = stepsInsideAny(trace, "recomputation");
  const latest = new Map<string, DrawStep>();
  const states = new Set<string>();
  const replays = new Map<Op, Replay>();
  for (const step of trace.random.steps) {
    if (!isDraw(step) || !isDropout(step.op) || recomputed.has(step)) continue;
    const [input, state] = [fingerprintOf(inputOf(step.op)), stateKey(step.before)];
    const first = latest.get(input);
    if (first && !states.has(state)) replays.set(step.op, { first, again: step });
    if (!step.op.backward) latest.set(input, step);
    states.add(state);
  }
  return replays;
}

/** Two views of one batch are averaged or compared. An inverse subtracts the one from the other. */
function undoes({ flow }: Analysis, { first, again }: Replay): boolean {
  const afterFirst = flow.downstream([first.op]);
  const meeting = [...flow.downstream([again.op]).keys()].find((op) => afterFirst.has(op));
  return meeting !== undefined && /^sub_?$/.test(shortName(meeting));
}

function suspicionOf(analysis: Analysis, { first, again }: Replay, failed?: Mismatch): Suspicion {
  const consequence = failed
    ? `subtracting its result does not undo the first, and the comparison on ${lineText(failed.site, again.site)} fails`
    : "the gradients belong to another function than the loss";
  return {
    rule: "rng-not-restored",
    severity: failed?.fatal ? "error" : "warning",
    ...blame(again.op),
    message: `Dropout runs again with another mask. It gets the same input as on ${lineText(first.site, again.site)}, but the generator was not rewound, so ${consequence}.`,
    fix: "Save the generator's state before the first run and restore it, inside a fork, before the second. Or keep the mask and use it again.",
    chain: [drawLink(first), drawLink(again, "afresh "), ...(failed ? [mismatchLink(failed)] : [])],
    spoils: [...analysis.flow.downstream([again.op]).keys()],
  };
}

export function unrestoredReplays(analysis: Analysis): Suspicion[] {
  const replays = replaysIn(analysis);
  if (replays.size === 0) return [];
  const mismatches = mismatchesIn(analysis.lineage);
  return bySteps(replays.keys()).flatMap((step) => {
    const tried = [step.find((op) => op.backward) ?? step[0], step[step.length - 1]];
    for (const replay of tried.flatMap((op) => replays.get(op) ?? [])) {
      const ops = [replay.first.op, replay.again.op];
      if (!areEqual(analysis, inputOf(ops[0]), inputOf(ops[1]))) continue;
      if (replay.again.op.backward) return suspicionOf(analysis, replay);
      const failed = mismatches.find(({ ownDraws }) =>
        ownDraws.some((draws) => ops.every((op) => draws.includes(op))),
      );
      if (failed && undoes(analysis, replay)) return suspicionOf(analysis, replay, failed);
    }
    return [];
  });
}
