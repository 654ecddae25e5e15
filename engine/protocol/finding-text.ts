/** A finding's details as sentences, the same in the terminal, the editor and the panel. */
import type { Finding, FindingElement, Report } from "./report";

const MOST_SILENCED_LISTED = 8;

export function elementSentence({ at, dtype, value, expected, inputs }: FindingElement): string {
  const subject = at.length > 0 ? `Element [${at.join(", ")}]` : "The value";
  const instead = expected === undefined ? "" : ` in place of ${expected}`;
  const from = inputs?.length ? `, from ${inputs.join(" and ")}` : "";
  return `${subject} is ${value} (${dtype})${instead}${from}.`;
}

export function repeatsSentence({
  firstIteration,
  count,
}: NonNullable<Finding["repeats"]>): string {
  const iteration = `iteration ${firstIteration.toLocaleString("en-US")} (counted from 0)`;
  if (count === 1) return `In ${iteration}.`;
  return `In ${count.toLocaleString("en-US")} iterations, first in ${iteration}.`;
}

export function silencedSentence(
  silenced: NonNullable<Report["silenced"]>,
  script: string,
): string {
  const entries = silenced.map(({ rule, file, line }) => {
    if (line === null) return rule;
    return `${rule} on line ${line}${file === null || file === script ? "" : ` of ${file}`}`;
  });
  const distinct = [...new Set(entries)];
  const unlisted = distinct.length - MOST_SILENCED_LISTED;
  const more = unlisted > 0 ? ` and ${unlisted} more` : "";
  return `Silenced: ${distinct.slice(0, MOST_SILENCED_LISTED).join(", ")}${more}.`;
}
