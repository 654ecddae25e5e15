/** A finite value too large for its dtype became an infinity, and the script's results show it. */
import { type FloatDtype, isFloat } from "../../kernels/dtype";
import { valuesOf } from "../../kernels/elements";
import { floatFormats, ulp } from "../../kernels/float-format";
import { coordinatesOf } from "../../kernels/layout";
import { roundedText } from "../inspect/number-text";
import { REFERENCE } from "../lanes/engine-lane";
import { formatShape } from "../ops/lowering/views";
import type { ChainLink, Finding } from "../protocol";
import { nonFiniteInRegion, wroteNonFinite } from "../trace/non-finite";
import type { Op } from "../trace/trace";
import type { Analysis, Rule } from "./analysis";
import { Dataflow, shortName, writtenBy } from "./evidence/dataflow";

/** A finite result counts as spoilt when an element is off by this much of the run in float64. */
const SPOILT_FRACTION = 0.1;
/** A loop that makes harmless infinities is not examined at every turn. */
const TRIES_PER_SITE = 8;
const LONGEST_CHAIN = 8;

interface Overflow {
  dtype: FloatDtype;
  coordinates: number[];
  exact: number;
  count: number;
  total: number;
}

/** The reference tells an overflow from an infinity that is the right answer, as log(0) is. */
async function overflowIn(analysis: Analysis, op: Op): Promise<Overflow | null> {
  for (const result of writtenBy(op)) {
    const { dtype, version, shape } = result;
    if (!isFloat(dtype) || !version || !nonFiniteInRegion(version).infinity) continue;
    const recorded = analysis.read(result);
    const reference = recorded && (await analysis.reference(op, result));
    if (!recorded || !reference) continue;
    const values = valuesOf(recorded) as Float64Array;
    const exact = valuesOf(reference) as Float64Array;
    const { max } = floatFormats[dtype];
    let count = 0;
    let worst = -1;
    for (let i = 0; i < values.length; i++) {
      const size = Math.abs(exact[i]);
      if (Math.abs(values[i]) !== Infinity || !(size > max && size < Infinity)) continue;
      count++;
      if (worst < 0 || size > Math.abs(exact[worst])) worst = i;
    }
    if (count === 0) continue;
    const coordinates = coordinatesOf(shape, worst);
    return { dtype, coordinates, exact: exact[worst], count, total: values.length };
  }
  return null;
}

/** Whether the op's result is far from what the same run gives in float64. Undefined if unknown. */
function hasDrifted(op: Op): boolean | undefined {
  const check = op.checks.get(REFERENCE)?.check;
  if (!check?.inherited) return undefined;
  const sizes = writtenBy(op).flatMap(({ version }) => [
    version?.statistics?.min,
    version?.statistics?.max,
  ]);
  const size = Math.max(0, ...sizes.map((extreme) => Math.abs(Number(extreme ?? 0))));
  const dtype = op.results.at(0)?.dtype ?? "";
  const [absolute, ulps] = [check.inherited.absolute, check.inherited.ulps].map(Number);
  if (!isFloat(dtype)) return absolute > 0;
  const format = floatFormats[dtype];
  const standsOut = absolute > Math.max(2 * ulp(format, size), 2 ** format.minExponent);
  return standsOut && ulps > SPOILT_FRACTION * 2 ** format.mantissaBits;
}

function isSpoilt(op: Op): boolean {
  return hasDrifted(op) ?? wroteNonFinite(op);
}

function holdsNan(op: Op): boolean {
  return writtenBy(op).some(({ version }) => version && nonFiniteInRegion(version).nan);
}

/** A loss scaler raises its scale until gradients overflow, and then skips that step. */
function isCaughtByScaler(op: Op, flow: Dataflow): boolean {
  return flow.consumersOf(op).some(({ name }) => name.includes("_amp_foreach_non_finite_check"));
}

/** The spoilt ops downstream, and a path to one that the script reads out or leaves as a result. */
function follow(origin: Op, flow: Dataflow): { reached: Set<Op>; path: Op[] | null } {
  const cameFrom = new Map<Op, Op | null>([[origin, null]]);
  let symptom: Op | undefined;
  for (const op of cameFrom.keys()) {
    const consumers = flow.consumersOf(op);
    const isReadOut = consumers.some((next) => next.scalar !== undefined);
    const isLostFromSight =
      holdsNan(op) && consumers.some((next) => hasDrifted(next) === undefined);
    if (consumers.length === 0 || isReadOut || isLostFromSight) symptom ??= op;
    for (const next of consumers) {
      if (!cameFrom.has(next) && next.scalar === undefined && isSpoilt(next))
        cameFrom.set(next, op);
    }
  }
  if (origin.backward && [...cameFrom.keys()].some((op) => isCaughtByScaler(op, flow)))
    symptom = undefined;
  const path: Op[] = [];
  for (let op: Op | null | undefined = symptom; op; op = cameFrom.get(op)) path.push(op);
  return { reached: new Set(cameFrom.keys()), path: symptom ? path.reverse() : null };
}

function stateOf(op: Op): string {
  const figures = writtenBy(op).at(0)?.version?.statistics;
  const infinities = figures ? figures.positiveInfinityCount + figures.negativeInfinityCount : 0;
  const share = (count: number) => `${roundedText(count)} of ${roundedText(figures?.count ?? 0)}`;
  if (figures?.nanCount) return `NaN in ${share(figures.nanCount)} elements`;
  if (infinities) return `inf in ${share(infinities)} elements`;
  return wroteNonFinite(op) ? "non-finite values" : "finite but wrong values";
}

function linkOf(op: Op): ChainLink {
  const { file, line } = op.site;
  return { op: op.index, file, line, message: `\`${shortName(op)}\` gives ${stateOf(op)}` };
}

function fixFor(op: Op, { dtype }: Overflow): string {
  const wider = dtype === "float32" || dtype === "bfloat16" ? "float64" : "float32";
  const name = shortName(op);
  if (name.startsWith("exp")) {
    return "Subtract the maximum before `exp`, or use `softmax` or `logsumexp`, which do that.";
  }
  if (/mm$|conv/.test(name)) {
    return `Scale an operand down before the product rather than after it, or multiply in ${wider}.`;
  }
  if (/copy/.test(name))
    return `Scale or clamp the values before the cast, or keep them in ${wider}.`;
  return `Do this step in ${wider}, and cast back once the values are small again.`;
}

function findingOf(op: Op, overflowed: Overflow, path: readonly Op[]): Finding {
  const { dtype, coordinates, exact, count, total } = overflowed;
  const where = coordinates.length > 0 ? ` at ${formatShape(coordinates)}` : "";
  const limit = `${dtype}'s ${roundedText(floatFormats[dtype].max)}`;
  const share = total > 1 ? ` (${roundedText(count)} of ${roundedText(total)} elements)` : "";
  const origin = `\`${shortName(op)}\` gave ${roundedText(exact)}${where}, beyond ${limit}, so it became inf${share}.`;
  const last = path[path.length - 1];
  const symptom =
    last === op
      ? ""
      : ` \`${shortName(last)}\` on line ${last.site.line} ends up with ${stateOf(last)}.`;
  const shown = path.length > LONGEST_CHAIN ? [...path.slice(0, LONGEST_CHAIN - 1), last] : path;
  return {
    rule: "overflow",
    severity: "warning",
    file: op.site.file,
    line: op.site.line,
    op: op.index,
    message: `${dtype} overflow. ${origin}${symptom}`,
    fix: fixFor(op, overflowed),
    chain: shown.map(linkOf),
  };
}

export const overflow: Rule = async (analysis) => {
  const suspects = analysis.trace.ops.filter((op) => !op.twinOf && wroteNonFinite(op));
  if (suspects.length === 0) return [];
  const flow = new Dataflow(analysis.trace);
  const findings: Finding[] = [];
  const explained = new Set<Op>();
  const tries = new Map<string, number>();
  for (const op of suspects) {
    const site = `${op.site.id} ${op.name}`;
    const tried = tries.get(site) ?? 0;
    if (explained.has(op) || tried >= TRIES_PER_SITE) continue;
    tries.set(site, tried + 1);
    const overflowed = await overflowIn(analysis, op);
    const spread = overflowed && follow(op, flow);
    if (!overflowed || !spread?.path) continue;
    findings.push(findingOf(op, overflowed, spread.path));
    for (const consequence of spread.reached) explained.add(consequence);
    tries.set(site, TRIES_PER_SITE);
  }
  return findings;
};
