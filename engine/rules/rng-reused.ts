/** Draws that should be independent are the same, because of a reseed or a key that is used twice. */
import type { Finding, Severity } from "../protocol";
import type { RandomStep } from "../trace/random-history";
import type { Trace } from "../trace/trace";
import type { Rule } from "./analysis";
import { shortName } from "./evidence/dataflow";
import { escapesIn } from "./random/escapes";
import type { Lineage } from "./evidence/lineage";
import { linkAt } from "./evidence/wording";
import { framesOf, lineKey, lineText } from "./evidence/places";
import {
  chosenSeed,
  drawLink,
  type DrawStep,
  drawText,
  generatorText,
  stepsInsideAny,
  timesText,
} from "./random/random-steps";
import { relate, type Relation, type Repeat, repeatsIn, type Seeding } from "./random/repeats";

/** Each costs a pass over a stretch of the trace. */
const MOST_REPEATS_EXAMINED = 200;

interface Judgement {
  kind: "leak" | "loop" | "sharedSeed" | "key";
  severity: Severity;
}

interface Context {
  lineage: Lineage;
  forked: Set<RandomStep>;
  /** The lines that seed with more than one value. */
  varying: Set<string>;
}

function varyingLines(trace: Trace): Set<string> {
  const seeds = new Map<string, string | null>();
  const varying = new Set<string>();
  for (const { action, site, after } of trace.random.steps) {
    if (action !== "seed") continue;
    const stack = framesOf(site).join();
    if (seeds.has(stack) && seeds.get(stack) !== chosenSeed(after)) varying.add(stack);
    seeds.set(stack, chosenSeed(after));
  }
  return varying;
}

function atOneSite({ first, second }: Repeat): boolean {
  return framesOf(first.site).join() === framesOf(second.site).join();
}

/** The draws that a helper seeded for, if the helper had returned by the time of `victim`. */
function helpersOwnDraws({ step, draws }: Seeding, victim: DrawStep): DrawStep[] {
  const seeder = framesOf(step.site);
  const sharedFrames = ({ site }: RandomStep) => {
    const frames = framesOf(site);
    const parting = seeder.findIndex((frame, depth) => frame !== frames[depth]);
    return parting < 0 ? seeder.length : parting;
  };
  const outside = sharedFrames(victim);
  const firstOutside = draws.findIndex((draw) => sharedFrames(draw) <= outside);
  return draws.slice(0, firstOutside);
}

/** A helper that builds a model or its data starts a run, and the run's later draws are its too. */
function startsRun(lineage: Lineage, { draws }: Seeding, own: DrawStep[]): boolean {
  if (own.length === 0) return false;
  const { meeting, compared } = relate(lineage, own, draws.slice(own.length));
  return compared || meeting !== undefined;
}

/** Whether one turn of a loop hands its result to the next, as opposed to separate runs. */
function carriesOver({ second, third }: Repeat, { meeting, backward }: Relation) {
  const inLoop = meeting !== undefined && meeting.index < (third?.op.index ?? Infinity);
  const trains = inLoop && backward !== undefined && backward.index < second.op.index;
  return { trains, accumulates: inLoop && third !== undefined };
}

/**
 * The noise is added to a state that already holds it, as in a sampler or a random walk. A fixed
 * mask multiplies, and a fixed preview goes through a model first.
 */
function addsUp(lineage: Lineage, { second: { op } }: Repeat, { meeting }: Relation): boolean {
  if (!meeting || !/^(add|sub|addcmul)_?$/.test(shortName(meeting))) return false;
  if (String(meeting.results[0].shape) !== String(op.results[0].shape)) return false;
  const terms = new Set(lineage.sourcesOf(meeting));
  for (const term of terms) {
    if (term.index <= op.index || !/^(mul|div|to_copy)_?$/.test(shortName(term))) continue;
    for (const source of lineage.sourcesOf(term)) terms.add(source);
  }
  return terms.has(op) && /randn|normal/.test(op.name);
}

function judgeKey(trace: Trace, repeat: Repeat, relation: Relation): Judgement | null {
  const { first, second } = repeat;
  if (relation.meeting && !relation.updated) return { kind: "key", severity: "warning" };
  // One key in two dtypes sets the widths side by side, and one function called twice is a rerun.
  const [a, b] = [first, second].map(({ op }) => op.results.at(0)?.dtype);
  const isRerun = lineKey(first.site) === lineKey(second.site) && !atOneSite(repeat);
  if (isRerun || relation.updated || (first.op.name === second.op.name && a !== b)) return null;
  // A loop that has fresh keys for its other draws may hold this one fixed, as for a preview.
  const between = trace.ops.slice(first.position, second.position - 1);
  const mayBeFixed = atOneSite(repeat) && between.some((op) => op.draw);
  return { kind: "key", severity: mayBeFixed ? "note" : "warning" };
}

function judgeSharedSeed({ first, second }: Repeat, relation: Relation, context: Context) {
  // Layers fill their parameters in place, and two models may be meant to start alike.
  const initialises = relation.updated || second.op.writes.length > 0;
  if (initialises) return null;
  const { meeting, backward } = relation;
  const mixes = meeting && !(backward && backward.index < meeting.index);
  const onTwoLines = lineKey(first.site) !== lineKey(second.site);
  if (first.generator.id !== second.generator.id) {
    if (mixes) return "warning";
    return onTwoLines && !meeting ? "note" : null;
  }
  const sources = mixes ? context.lineage.sourcesOf(meeting) : [];
  return onTwoLines && sources.some((op) => op === first.op || op === second.op) ? "warning" : null;
}

function judgeSeed(
  repeat: Repeat,
  seeding: Seeding,
  relation: Relation,
  context: Context,
): Judgement | null {
  const { second, wasHijacked } = repeat;
  const { trains, accumulates } = carriesOver(repeat, relation);
  const varies = context.varying.has(framesOf(seeding.step.site).join());
  const own = helpersOwnDraws(seeding, second);
  const leavesFork = context.forked.has(seeding.step) && !context.forked.has(second);
  if (own.length > 0 || leavesFork) {
    const intrudes = atOneSite(repeat) && (wasHijacked || trains);
    if (intrudes || (!varies && !startsRun(context.lineage, seeding, own)))
      return { kind: "leak", severity: "warning" };
  }
  if (varies) return null;
  if (!atOneSite(repeat)) {
    const severity = judgeSharedSeed(repeat, relation, context);
    return severity && { kind: "sharedSeed", severity };
  }
  if (!trains && !accumulates) return null;
  const isContained = !second.generator.isDefault || context.forked.has(second);
  if (isContained && !trains && !addsUp(context.lineage, repeat, relation)) return null;
  return { kind: "loop", severity: "warning" };
}

function judge(repeat: Repeat, relation: Relation, context: Context): Judgement | null {
  const { seeding } = repeat;
  if (relation.compared && !relation.fatalEquality) return null;
  const judgement = seeding
    ? judgeSeed(repeat, seeding, relation, context)
    : judgeKey(context.lineage.trace, repeat, relation);
  if (!relation.fatalEquality) return judgement;
  const seedKind = atOneSite(repeat) ? "loop" : "sharedSeed";
  return { kind: judgement?.kind ?? (seeding ? seedKind : "key"), severity: "error" };
}

function fixFor(trace: Trace, kind: Judgement["kind"]): string {
  const isPython = trace.start.language === "python";
  const generator = isPython
    ? "torch.Generator(device).manual_seed(seed)"
    : "new torch.Generator(device).manualSeed(seed)";
  const fork = isPython ? "torch.random.fork_rng" : "torch.forkRng";
  return {
    leak: `Give the helper a generator of its own, \`${generator}\`, or seed inside a \`${fork}\` that covers this device.`,
    loop: "Seed once, before the loop, or add the step's number to the seed.",
    sharedSeed: "Seed once and draw both from that generator, or give each its own seed.",
    key: "Use each key once: derive new ones with `torch.threefry.split` or `foldIn`.",
  }[kind];
}

function findingOf(trace: Trace, repeat: Repeat, relation: Relation, judged: Judgement): Finding {
  const { first, second, seeding, count } = repeat;
  const { site } = seeding?.step ?? second;
  const seed = seeding && chosenSeed(seeding.step.after);
  const drawn = `${drawText(second)} on ${lineText(second.site, site)}`;
  const earlier = atOneSite(repeat)
    ? "its earlier numbers"
    : `the numbers of ${lineText(first.site, site)}`;
  const reset = `Seed ${seed} resets ${generatorText(second.generator)}`;
  const message = {
    leak: `A reseed leaks. ${reset}, which is used elsewhere too, so ${drawn} repeats ${earlier}.`,
    loop: `A reseed in a loop. ${reset} at every turn, so ${drawn} repeats ${earlier}.`,
    sharedSeed: `One seed for two draws. With seed ${seed} again, ${drawn} repeats ${earlier}, so the two are not independent.`,
    key: `A key is used twice. ${drawn} has the key that ${lineText(first.site, site)} already drew from, so the two draws are not independent.`,
  }[judged.kind];
  const symptom = relation.fatalEquality ?? relation.meeting;
  const effect = relation.fatalEquality
    ? "finds them equal, which ends the script"
    : "depends on both";
  return {
    rule: "rng-reused",
    severity: judged.severity,
    file: site.file,
    line: site.line,
    op: second.op.index,
    message: `${message}${timesText(count)}`,
    fix: fixFor(trace, judged.kind),
    chain: [
      drawLink(first),
      ...(seeding ? [linkAt(site, `${generatorText(second.generator)} gets seed ${seed}`)] : []),
      drawLink(second, "again "),
      ...(symptom ? [linkAt(symptom.site, `\`${shortName(symptom)}\` ${effect}`, symptom)] : []),
    ],
  };
}

/** A seed that escaped a fork along with its draws is a finding of `rng-not-restored`. */
function seedsThatEscaped(trace: Trace): Set<RandomStep> {
  const escapes = escapesIn(trace).filter(({ fork, next, undid }) => fork && next && !undid.draw);
  return new Set(
    escapes.flatMap(({ inside, draw }) =>
      inside.filter((step) => step.action === "seed" && step.generator.id === draw.generator.id),
    ),
  );
}

export const rngReused: Rule = async ({ trace, lineage }) => {
  const repeats = repeatsIn(trace).slice(0, MOST_REPEATS_EXAMINED);
  if (repeats.length === 0) return [];
  const context = { lineage, forked: stepsInsideAny(trace, "fork"), varying: varyingLines(trace) };
  const escaped = seedsThatEscaped(trace);
  const findings = new Map<string, Finding>();
  for (const repeat of repeats) {
    const origin = repeat.seeding?.step ?? repeat.second;
    const known = findings.get(lineKey(origin.site));
    if (escaped.has(origin) || (known && known.severity !== "note")) continue;
    const relation = relate(lineage, [repeat.first], [repeat.second]);
    const judged = judge(repeat, relation, context);
    if (judged) findings.set(lineKey(origin.site), findingOf(trace, repeat, relation, judged));
  }
  return [...findings.values()];
};
