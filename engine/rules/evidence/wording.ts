/** The phrases and chain links that findings share. */
import { isFloat } from "../../../kernels/dtype";
import type { Element } from "../../../kernels/elements";
import { roundedText } from "../../inspect/number-text";
import { formatShape } from "../../ops/lowering/views";
import type { ChainLink, Finding, Severity } from "../../protocol";
import type { Op, Site, Trace, Value } from "../../trace/trace";
import { shortName, writtenBy } from "./dataflow";
import type { Effect } from "./effect";
import type { Harm } from "./harm";
import type { Arrival } from "./outcomes";
import { lineKey, lineText } from "./places";

const LONGEST_CHAIN = 8;

export function linkAt({ file, line }: Site, message: string, op?: Op): ChainLink {
  return { op: op?.index ?? null, file, line, message };
}

/** The fields of a finding that blame this op. */
export function blame(op: Op): Pick<Finding, "file" | "line" | "op"> {
  return { file: op.site.file, line: op.site.line, op: op.index };
}

/** "`sqrt`", or "`div` in the backward pass of `sqrt`". */
export function opText(trace: Trace, op: Op): string {
  const name = `\`${shortName(op)}\``;
  if (!op.backward) return name;
  const { forward } = op.backward;
  const of = forward === null ? "" : ` of \`${shortName(trace.op(forward))}\``;
  return `${name} in the backward pass${of}`;
}

/** "float16[6, 64]". */
export function typeText({ dtype, shape }: Pick<Value, "dtype" | "shape">): string {
  return dtype + formatShape(shape);
}

/** " at [2, 17]", or nothing for a tensor with no dimensions. */
export function atText(coordinates: readonly number[]): string {
  return coordinates.length > 0 ? ` at ${formatShape(coordinates)}` : "";
}

/** " (2 of 384 elements)", or nothing for a single element. */
export function shareText(count: number, total: number): string {
  const [part, whole] = [count, total].map((each) => each.toLocaleString("en-US"));
  return total > 1 ? ` (${part} of ${whole} elements)` : "";
}

function numberText(element: Element, isTruth: boolean): string {
  if (isTruth) return String(Boolean(element));
  return typeof element === "bigint" ? String(element) : roundedText(element);
}

function changeText({ worst, changed, total }: Effect, isTruth: boolean): string {
  const pair = [worst.faulty, worst.mended];
  const short = pair.map((each) => numberText(each, isTruth));
  const [faulty, mended] = short[0] === short[1] ? pair.map(String) : short;
  const share = changed > 0 ? shareText(changed, total) : "";
  return `${faulty} in place of ${mended}${total > 1 ? atText(worst.at) : ""}${share}`;
}

function isHarm(arrival: Arrival): arrival is Harm {
  return "effect" in arrival;
}

function subjectText(trace: Trace, { outcome, path }: Arrival): string {
  const { kind, site, value } = outcome;
  const name = value && trace.storages.nameOf(value);
  const where = lineText(site, path[0].site);
  if (kind === "raised") return `the input of the op that raises on ${where}`;
  if (kind === "gradient") return name ? `\`${name}\`` : `a gradient from ${where}`;
  if (name) return `\`${name}\` on ${where}`;
  if (kind === "left") return `the result of ${where}`;
  if (!value && typeof path.at(-1)?.scalar === "boolean") return `the test on ${where}`;
  return `the value ${kind} on ${where}`;
}

function outcomeClause(trace: Trace, arrival: Arrival): string {
  const subject = subjectText(trace, arrival);
  const ending = arrival.outcome.fatal ? ", which ends the script" : "";
  if (!isHarm(arrival) || !arrival.isSeen) return `it reaches ${subject}${ending}`;
  const { outcome, path, effect } = arrival;
  const { value } = outcome;
  const isTruth = value ? value.dtype === "bool" : typeof path.at(-1)?.scalar === "boolean";
  return `${subject} ${effect.total > 1 ? "has" : "is"} ${changeText(effect, isTruth)}${ending}`;
}

/** The last tensor on the way that the user knows by name, since an outcome is often a mere count. */
function lastNamed(trace: Trace, { outcome, path, effects }: Harm): string | null {
  if (outcome.value && trace.storages.nameOf(outcome.value)) return null;
  for (const op of path.slice(1).toReversed()) {
    const [result, ...others] = writtenBy(op);
    const name = result && others.length === 0 && trace.storages.nameOf(result);
    const effect = effects.get(op);
    if (!name || !effect || result.dtype === "bool") continue;
    const where = op.backward ? "" : ` on ${lineText(op.site, path[0].site)}`;
    return `\`${name}\`${where} ${effect.total > 1 ? "has" : "is"} ${changeText(effect, false)}`;
  }
  return null;
}

/** One sentence on where a fault ends up, and with `Harm` how much it changes there. */
export function outcomeText(trace: Trace, arrival: Arrival): string {
  const clause = outcomeClause(trace, arrival);
  if (!isHarm(arrival) || !arrival.isSeen) return `${clause.replace(/^it/, "It")}.`;
  const named = lastNamed(trace, arrival);
  if (!named) return `So ${clause}.`;
  return arrival.outcome.fatal ? `So ${named}, and ${clause}.` : `So ${named}.`;
}

export function severityOf({ outcome }: Arrival): Severity {
  return outcome.fatal ? "error" : "warning";
}

/** A chain shows an op where the line or `kind` changes. */
function stateOf(op: Op, effect?: Effect): { kind: string; text: string } {
  const result = writtenBy(op).at(0);
  const figures = isFloat(result?.dtype ?? "") ? result?.version?.statistics : null;
  const infinities = figures ? figures.positiveInfinityCount + figures.negativeInfinityCount : 0;
  const share = (count: number) => shareText(count, figures?.count ?? 0);
  if (figures?.nanCount) return { kind: "nan", text: `gives NaN${share(figures.nanCount)}` };
  if (infinities > 0) return { kind: "inf", text: `gives inf${share(infinities)}` };
  const change = effect && changeText(effect, result?.dtype === "bool");
  return { kind: "finite", text: change ? `gives ${change}` : "carries it on" };
}

/** The origin with `first` as its message, the steps on the way, and the outcome. */
export function chainOf(trace: Trace, arrival: Arrival, first: string): ChainLink[] {
  const [origin, ...rest] = arrival.path;
  const { site } = arrival.outcome;
  const links = [linkAt(origin.site, first, origin)];
  const shown = new Set([`${lineKey(origin.site)} ${stateOf(origin).kind}`]);
  for (const op of rest) {
    const { kind, text } = stateOf(op, isHarm(arrival) ? arrival.effects.get(op) : undefined);
    const key = `${lineKey(op.site)} ${kind}`;
    const isCovered = shown.has(key) || (kind === "finite" && lineKey(op.site) === lineKey(site));
    if (!isCovered) links.push(linkAt(op.site, `${opText(trace, op)} ${text}`, op));
    shown.add(key);
  }
  const ending = linkAt(site, outcomeClause(trace, arrival), rest.at(-1) ?? origin);
  return [...links.slice(0, LONGEST_CHAIN - 1), ending];
}
