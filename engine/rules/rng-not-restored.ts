/** A fork, a restore or a checkpoint's recomputation missed a generator that was used. */
import { deviceType } from "../lanes/torch-ops";
import type { Finding, Severity } from "../protocol";
import type { GeneratorRef } from "../trace/events";
import type { Fork, RandomStep } from "../trace/random-history";
import type { Op, Trace } from "../trace/trace";
import type { Rule } from "./analysis";
import {
  endedAt,
  failedAnAssertion,
  type Mismatch,
  mismatchesIn,
  mismatchLink,
} from "./evidence/comparisons";
import { type Escape, escapesIn } from "./random/escapes";
import { linkAt } from "./evidence/wording";
import { lineKey, lineText } from "./evidence/places";
import {
  consumes,
  drawAlike,
  drawLink,
  drawText,
  generatorText,
  stateKey,
  stepsInside,
  timesText,
} from "./random/random-steps";
import { unrestoredReplays } from "./random/replays";

const rule = "rng-not-restored";

function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): T[][] {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return [...groups.values()];
}

function mismatchFrom(mismatches: readonly Mismatch[], isAffected: (draw: Op) => boolean) {
  return mismatches.find(({ ownDraws }) => ownDraws.some((draws) => draws.some(isAffected)));
}

function saveAndRestore(trace: Trace, { device, isDefault, library }: GeneratorRef): string {
  if (library === "python") return "`random.getstate()` and `random.setstate(state)`";
  if (library === "numpy") return "`np.random.get_state()` and `np.random.set_state(state)`";
  if (trace.start.language === "typescript") {
    return isDefault
      ? `\`torch.getRngState("${device}")\` and \`torch.setRngState(state, "${device}")\``
      : "its `getState()` and `setState(state)`";
  }
  if (!isDefault) return "its `get_state()` and `set_state(state)`";
  const module = device === "cpu" ? "torch" : `torch.${deviceType(device)}`;
  return `\`${module}.get_rng_state()\` and \`${module}.set_rng_state(state)\``;
}

function fixFor(trace: Trace, { fork, draw: { generator } }: Escape): string {
  const byHand = saveAndRestore(trace, generator);
  if (!fork) return `Save and restore that generator too, with ${byHand}.`;
  if (!generator.isDefault || generator.library) {
    return `A fork covers only torch's default generators. Save and restore this one with ${byHand}.`;
  }
  if (trace.start.language === "typescript") {
    return `Add "${generator.device}" to \`devices\`, or leave \`devices\` out, so that \`forkRng\` covers every device.`;
  }
  const type = deviceType(generator.device);
  const index = generator.device.split(":")[1] ?? 0;
  const named = type === "cuda" && fork.deviceType === type ? "" : `, device_type="${type}"`;
  return `Name the device: \`torch.random.fork_rng(devices=[${index}]${named})\`.`;
}

/** Null where the script may well mean it. `escapes` are the turns of one line and generator. */
function severityOf(
  trace: Trace,
  escapes: readonly Escape[],
  mismatch?: Mismatch,
): Severity | null {
  if (mismatch?.fatal) return "error";
  const felt = escapes.find(({ next }) => next);
  if (!felt?.next) return null;
  const { draw, next, fork } = felt;
  const undidDraws = escapes.some(({ undid }) => undid.draw);
  const hadAPoint = undidDraws || escapes.some(({ undid }) => undid.seed);
  if (draw.generator.library) {
    if (hadAPoint || !fork) return null;
    return failedAnAssertion(trace) ? "warning" : "note";
  }
  const isReplay = draw.op && next.op && drawAlike(draw.op, next.op);
  if (!fork && !isReplay) return null;
  if (!draw.generator.isDefault) return hadAPoint ? null : "warning";
  return !undidDraws || mismatch || failedAnAssertion(trace) ? "warning" : "note";
}

function escapeFinding(trace: Trace, escapes: Escape[], mismatches: Mismatch[]): Finding | null {
  const escape = escapes.find(({ next }) => next) ?? escapes[0];
  const { site, restore, draw, next } = escape;
  const generators = new Set(escapes.map((turn) => turn.draw.generator.id));
  const since = (next ?? draw).op?.index ?? Infinity;
  const mismatch =
    next &&
    mismatchFrom(
      mismatches,
      (op) => op.index >= since && generators.has(op.draw?.generator.id ?? -1),
    );
  const severity = severityOf(trace, escapes, mismatch);
  if (!severity || !next) return null;
  const generator = generatorText(draw.generator);
  const at = restore ? site : draw.site;
  const cause = restore
    ? `The restore misses a generator. It rewinds ${generatorText(restore.step.generator)}, but ${drawText(draw)} on ${lineText(draw.site, at)} drew from ${generator}, so ${lineText(next.site, at)} gets other numbers.`
    : `A generator escapes the fork. ${draw.op ? drawText(draw) : "The script"} draws from ${generator}, which the fork on ${lineText(site, at)} does not restore, so its later draws change.`;
  const symptom = mismatch ? ` The comparison on ${lineText(mismatch.site, at)} shows it.` : "";
  const opening = restore
    ? linkAt(restore.saved.site, `${generatorText(restore.step.generator)} is saved`)
    : linkAt(site, `the fork does not save ${generator}`);
  return {
    rule,
    severity,
    file: at.file,
    line: at.line,
    op: draw.op?.index ?? null,
    message: `${cause}${symptom}${restore ? "" : timesText(escapes.length)}`,
    fix: fixFor(trace, escape),
    chain: [
      opening,
      drawLink(draw),
      linkAt(site, `${generator} is left advanced`),
      consumes(next) ? drawLink(next, "on ") : linkAt(next.site, "the advanced state is read"),
      ...(mismatch ? [mismatchLink(mismatch)] : []),
    ],
  };
}

interface Redraw {
  checkpoint: Fork;
  first: RandomStep;
  again: RandomStep;
}

function redrawIn(trace: Trace, recomputation: Fork): Redraw[] {
  const checkpoint = recomputation.repeats;
  if (!checkpoint) return [];
  const original = stepsInside(trace, checkpoint).filter(consumes);
  const startOf = (step: RandomStep) => stateKey(step.op && step.before ? step.before : step.after);
  const states = new Set(original.map(startOf));
  const again = stepsInside(trace, recomputation).find(
    (step) => consumes(step) && !states.has(startOf(step)),
  );
  const first =
    again &&
    original.find((step) => generatorText(step.generator) === generatorText(again.generator));
  return first && again ? [{ checkpoint, first, again }] : [];
}

function redrawFinding(trace: Trace, redraws: Redraw[], mismatches: Mismatch[]): Finding {
  const [{ checkpoint, first, again }] = redraws;
  const { site } = checkpoint;
  const { generator } = again;
  const fresh = new Set(redraws.map((redraw) => redraw.again.op));
  const mismatch = mismatchFrom(mismatches, (op) => fresh.has(op));
  const wasPreserved = stepsInside(trace, checkpoint).some(({ action }) => action === "save");
  let fix = "Leave `preserve_rng_state=True`, which is the default.";
  if (!generator.isDefault || generator.library) {
    fix = `A checkpoint preserves only torch's default generators. Draw outside it and pass the result in, or rewind this one with ${saveAndRestore(trace, generator)}.`;
  } else if (wasPreserved && generator.device !== "cpu") {
    fix = `Keep \`preserve_rng_state=True\`, and pass a tensor on ${generator.device} as an argument: only the arguments' devices are preserved.`;
  }
  return {
    rule,
    severity: mismatch?.fatal ? "error" : "warning",
    file: site.file,
    line: site.line,
    op: again.op?.index ?? null,
    message: `The checkpoint's recomputation draws afresh. In the backward pass, ${drawText(again)} gets other numbers from ${generatorText(generator)} than in the forward pass, so the gradients belong to another function than the loss.${timesText(redraws.length)}`,
    fix,
    chain: [
      drawLink(first),
      drawLink(again, "afresh "),
      ...(mismatch ? [mismatchLink(mismatch)] : []),
    ],
  };
}

/** Older versions of `fork_rng` take every device for a CUDA one, and raise where there is none. */
function assumedCudaFinding(trace: Trace, fork: Fork): Finding[] {
  const { site, failure, devices = [] } = fork;
  if (fork.deviceType !== "cuda" || !failure || !/cuda|nvidia/i.test(failure)) return [];
  if (trace.exception?.standInLimit) return [];
  // A bare index counts as a CUDA device, so the devices in use have a say too.
  const used = trace.random.steps.map(({ generator }) => deviceType(generator.device));
  const candidates = [...devices.map(deviceType), trace.standIn ?? "cpu", ...used];
  const type = candidates.find((candidate) => candidate !== "cuda" && candidate !== "cpu");
  if (!type) return [];
  return [
    {
      rule,
      severity: endedAt(trace, site, null) ? "error" : "warning",
      file: site.file,
      line: site.line,
      op: null,
      message: `\`fork_rng\` assumes CUDA. This version of PyTorch takes the ${type} device for a CUDA one, so it asked CUDA for its state, which raised "${failure}".`,
      fix: `Pass \`device_type="${type}"\` to \`fork_rng\`.`,
      chain: [
        linkAt(site, `the fork is for ${type}, but its \`device_type\` is "cuda"`),
        linkAt(site, `entering it raises "${failure}"`),
      ],
    },
  ];
}

export const rngNotRestored: Rule = async (analysis) => {
  const { trace, lineage } = analysis;
  const forks = [...trace.random.forks.values()];
  const refused = forks.filter(({ failure }) => failure);
  const redraws = forks.flatMap((fork) => redrawIn(trace, fork));
  const escapes = escapesIn(trace);
  const mismatches = redraws.length + escapes.length > 0 ? mismatchesIn(lineage) : [];
  // Nested forks, or restores in a row, all miss the same draw. The first of them is reported.
  const distinct = groupBy(escapes, ({ draw }) => `${draw.generator.id} ${draw.position}`).map(
    ([first]) => first,
  );
  const causeOf = ({ site, draw }: Escape) => `${lineKey(site)} ${generatorText(draw.generator)}`;
  const findings = [
    ...groupBy(refused, ({ site }) => lineKey(site)).flatMap(([fork]) =>
      assumedCudaFinding(trace, fork),
    ),
    ...groupBy(redraws, ({ checkpoint }) => lineKey(checkpoint.site)).map((turns) =>
      redrawFinding(trace, turns, mismatches),
    ),
    ...groupBy(distinct, causeOf).flatMap((turns) => escapeFinding(trace, turns, mismatches) ?? []),
  ];
  // A restore that misses a generator is why its replay differs.
  const isExplained = findings.some(({ severity }) => severity !== "note");
  return isExplained ? findings : [...findings, ...unrestoredReplays(analysis)];
};
