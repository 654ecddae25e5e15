/** The sentences and fields that the three rules' findings share. */
import { elementText, roundedText } from "../../inspect/number-text";
import type { ChainLink, Finding } from "../../protocol";
import type { Op, Trace } from "../../trace/trace";
import { baseName, shortName } from "../evidence/dataflow";
import type { Arrival } from "../evidence/outcomes";
import { lineText } from "../evidence/places";
import { atText, chainOf, opText, outcomeText, shareText } from "../evidence/wording";
import type { Specimen } from "./births";
import { nonFiniteWrittenBy } from "./contents";
import type { Symptom } from "./symptoms";

export function elementOf({ at, dtype, recorded, exact, operands }: Specimen): Finding["element"] {
  if (!at) return undefined;
  const inputs = operands.map((operand) => elementText(operand.number, operand.dtype));
  return {
    at,
    dtype,
    value: elementText(recorded, dtype),
    ...(exact !== null && { expected: elementText(exact, "float64") }),
    ...(inputs.length > 0 && { inputs }),
  };
}

/** " at [2, 17] (2 of 384 elements)". */
export function whereText({ at, count, total }: Specimen): string {
  return at ? (total > 1 ? atText(at) : "") + shareText(count, total) : "";
}

/** " from 0 and 0", where the op is elementwise. */
export function operandsText({ operands }: Specimen): string {
  const texts = operands.map(({ number, dtype }) => {
    // Six digits would show 1.0000001 as 1, and hide why it is out of range.
    const isNearlyOne = Math.abs(Math.abs(number) - 1) < 1e-4;
    return isNearlyOne ? elementText(number, dtype) : roundedText(number + 0);
  });
  const last = texts.pop();
  if (last === undefined) return "";
  return texts.length > 0 ? ` from ${texts.join(", ")} and ${last}` : ` from ${last}`;
}

/** A snippet spells `log_softmax` as `logSoftmax`. */
export function inLanguageOf(trace: Trace, text: string): string {
  if (trace.start.language === "python") return text;
  const camelCase = (code: string) =>
    code.replace(/(?<=[a-z])_([a-z])/g, (_, next) => next.toUpperCase());
  return text.replace(/`[^`]*`/g, camelCase);
}

function symptomClause(trace: Trace, { how, kind, carrier, outcome, path }: Symptom): string {
  const bad = kind.nan ? "NaN" : "infinite";
  const where = lineText(outcome.site, path[0].site);
  const ending = outcome.fatal ? ", which ends the script" : "";
  const value = (how === "held" && outcome.value) || carrier.results[0];
  const name = value && trace.storages.nameOf(value);
  const unnamed = carrier.backward ? "a gradient" : "the value";
  const subject = name ? `\`${name}\`` : unnamed;
  const state = value?.shape.some((size) => size > 1) ? `has ${bad} elements` : `is ${bad}`;
  if (how === "tested") return `the test on ${where} finds that ${subject} ${state}${ending}`;
  if (how === "misled") {
    const next = path[path.indexOf(carrier) + 1];
    const decider = `\`${shortName(next)}\` on ${lineText(next.site, path[0].site)}`;
    return `${decider} is given NaN, and its answer reaches ${where}${ending}`;
  }
  if (outcome.kind === "raised") return `${subject} ${state} on ${where}${ending}`;
  if (outcome.kind === "gradient") return `${subject} ${state}`;
  return `${subject} on ${where} ${state}${ending}`;
}

/** The last tensor on the way that the user knows by name, where the symptom's own has none. */
function namedClause(trace: Trace, { path, carrier, outcome, how }: Symptom): string {
  if (how === "held" && outcome.value && trace.storages.nameOf(outcome.value)) return "";
  const nameOf = (op: Op) => op.results.length === 1 && trace.storages.nameOf(op.results[0]);
  const named = path.slice(1, path.indexOf(carrier) + 1).findLast(nameOf);
  return named && named !== carrier ? `it reaches \`${nameOf(named)}\`, and ` : "";
}

/** The op at which the bad value changes its nature: from inf to NaN, or to a finite number. */
function turningText(trace: Trace, { path }: Arrival | Symptom, start: Op): string {
  const made = nonFiniteWrittenBy(start);
  if (made.nan || !made.infinity) return "";
  const next = path.slice(path.indexOf(start) + 1).find((op) => {
    const { nan, infinity } = nonFiniteWrittenBy(op);
    return nan || !infinity;
  });
  if (!next || !next.results.at(0)?.dtype.includes("float")) return "";
  const hidden = /^(rsqrt|reciprocal|div)$/.test(baseName(next)) ? "0" : "a finite value";
  const result = nonFiniteWrittenBy(next).nan ? "NaN" : hidden;
  return `${opText(trace, next)} on ${lineText(next.site, path[0].site)} turned that into ${result}. `;
}

/** What the bad value that `start` wrote led to. */
export function consequenceText(trace: Trace, arrival: Arrival | Symptom, start: Op): string {
  const turning = turningText(trace, arrival, start);
  if (!("how" in arrival)) return turning + outcomeText(trace, arrival);
  const isBackwardOnly = !start.backward && arrival.path.some((op) => op.backward);
  const way = isBackwardOnly ? "It gets into the backward pass, so" : "So";
  return `${turning}${way} ${namedClause(trace, arrival)}${symptomClause(trace, arrival)}.`;
}

export function chainTo(trace: Trace, arrival: Arrival | Symptom, first: string): ChainLink[] {
  const links = chainOf(trace, arrival, first);
  if (!("how" in arrival)) return links;
  return links.with(-1, { ...links[links.length - 1], message: symptomClause(trace, arrival) });
}
