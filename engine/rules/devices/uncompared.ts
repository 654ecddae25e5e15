/** A check found that another of the user's devices does better, and the script compared nothing. */
import type { Op } from "../../trace/trace";
import type { Analysis, Suspicion } from "../analysis";
import { type Effect, effectOn } from "../evidence/effect";
import { harmOf } from "../evidence/harm";
import { repeatsOf } from "../evidence/loops";
import { lineText } from "../evidence/places";
import { blame, chainOf, linkAt, outcomeText, severityOf } from "../evidence/wording";
import { isAccepted } from "./acceptance";
import { precisionOf } from "./histories";
import { accountOf, differenceText, elementOf, type Parting, partingFromCheck } from "./parting";
import { deviceOf, isOff, signatureOf } from "./placement";
import { looseSettingOf } from "./remedies";

const TRIES_PER_STEP = 2;
const TWINS_TRIED = 4;
/** A result must change by this part of its largest element, and by more in a 16-bit dtype. */
const LEAST_HARM = 2e-3;
const LEAST_HARM_IN_ULPS = 32;
/** Inputs this close are the same but for earlier rounding. */
const SAME_INPUTS = 1e-5;

function findingOf(analysis: Analysis, parting: Parting, step: readonly Op[]) {
  const { trace } = analysis;
  const { op } = parting;
  return {
    rule: "device-divergence",
    ...blame(op),
    element: elementOf(analysis, parting),
    repeats: repeatsOf(trace, step),
    chain: [linkAt(op.site, differenceText(trace, parting), op)],
  };
}

/** The script's own run of the same call on the same numbers, on another device. */
function twinOf(analysis: Analysis, op: Op): Op | undefined {
  const { trace } = analysis;
  const signature = signatureOf(op);
  const hasSameInputs = (other: Op) =>
    op.inputs.every((input, i) => {
      const [mine, theirs] = [input, other.inputs[i]].map((value) => analysis.read(value));
      return mine && theirs && (effectOn(mine, theirs)?.gap ?? 0) < SAME_INPUTS;
    });
  return analysis.ops
    .filter((other) => other.name === op.name && deviceOf(trace, other) !== deviceOf(trace, op))
    .filter((other) => !isOff(other) && signatureOf(other) === signature)
    .slice(0, TWINS_TRIED)
    .find(hasSameInputs);
}

/** The script took both devices' results out, to print them or to compare them in NumPy. */
async function shownTwice(analysis: Analysis, parting: Parting, step: readonly Op[]) {
  const { trace, outcomes, flow } = analysis;
  const { op, otherDevice, effect } = parting;
  const twin =
    effect.gap > Math.max(SAME_INPUTS, 8 * 2 ** -precisionOf(op)) && twinOf(analysis, op);
  if (!twin) return null;
  const [own, theirs] = [op, twin].map((each) => outcomes.reachedFrom([each]));
  if (own?.outcome.kind !== "read" || theirs?.outcome.kind !== "read") return null;
  const reach = flow.downstream([op]);
  // Dataflow alone cannot tell a failed comparison's cause, and a recorded one has been examined.
  if (reach.has(theirs.path[theirs.path.length - 1]) || isAccepted(trace, reach)) return null;
  const { title, details, fix } = await accountOf(analysis, parting);
  const again = `The script runs the same call on ${otherDevice} on ${lineText(twin.site, op.site)}.`;
  return {
    ...findingOf(analysis, parting, step),
    severity: own.outcome.fatal || theirs.outcome.fatal ? "error" : "warning",
    message: `${title} ${details} ${again} ${outcomeText(trace, own)}`,
    fix,
    chain: chainOf(trace, own, differenceText(trace, parting)),
    spoils: [...reach.keys()].filter(isOff),
  } satisfies Suspicion;
}

async function harmful(analysis: Analysis, parting: Parting, step: readonly Op[]) {
  const { trace } = analysis;
  const { op } = parting;
  const isFloatOp = precisionOf(op) < Infinity;
  const least = isFloatOp ? Math.max(LEAST_HARM, LEAST_HARM_IN_ULPS * 2 ** -precisionOf(op)) : 0;
  const matters = ({ gap }: Effect) => gap > least;
  const harm = matters(parting.effect) && (await harmOf(analysis, [op], { matters }));
  if (!harm) return null;
  const { title, details, fix } = await accountOf(analysis, parting);
  return {
    ...findingOf(analysis, parting, step),
    severity: severityOf(harm),
    message: `${title} ${details} ${outcomeText(trace, harm)}`,
    fix,
    chain: chainOf(trace, harm, differenceText(trace, parting)),
    spoils: harm.spoilt,
  } satisfies Suspicion;
}

/** `step` holds the turns of one step of the script that a check found off. */
export async function uncomparedFinding(
  analysis: Analysis,
  step: readonly Op[],
): Promise<Suspicion | null> {
  for (const op of step.slice(0, TRIES_PER_STEP)) {
    const parting = partingFromCheck(analysis, op);
    if (!parting) continue;
    const isTraded = looseSettingOf(analysis.trace, op) !== undefined;
    const finding =
      (await shownTwice(analysis, parting, step)) ??
      (isTraded ? null : await harmful(analysis, parting, step));
    if (finding) return finding;
  }
  return null;
}

/** Precision that the script gave up without asking to. It is usually harmless, so only a note. */
export async function defaultTf32Note(analysis: Analysis, off: readonly Op[]) {
  const { trace, flow } = analysis;
  const op = off.find((each) => looseSettingOf(trace, each)?.isDefault);
  const parting = op && partingFromCheck(analysis, op);
  if (!parting || isAccepted(trace, flow.downstream([op]))) return null;
  const { title, details, fix, isTf32 } = await accountOf(analysis, parting);
  if (!isTf32) return null;
  return {
    ...findingOf(analysis, parting, []),
    severity: "note",
    message: `${title} ${details}`,
    fix: `Nothing, unless you need float32's full precision. ${fix}`,
  } satisfies Suspicion;
}
