import type { Language } from "../engine/protocol";

export interface SelectedText {
  text: string;
  /** Where the selection starts, counted from 0. */
  line: number;
  /** The part of that line before the selection. */
  before: string;
}

/** A selection as a script of its own, in which every line keeps the number it has in the file. */
export function selectionAsScript(
  { text, line, before }: SelectedText,
  language: Language,
): string {
  const padding = "\n".repeat(line);
  if (language !== "python") return padding + text;
  // A selection often starts after its first line's indentation, which the other lines still have.
  const indentation = indentationOf(before);
  const startsInCode = indentation !== before;
  return padding + dedent(indentation + (startsInCode ? text.replace(/^[ \t]+/, "") : text));
}

function dedent(text: string): string {
  const lines = text.split("\n");
  // The first statement sets the margin: comments, strings and continuation lines may lie left of it.
  const margin = indentationOf(lines.find((line) => /^\s*[^\s#]/.test(line)) ?? "");
  return lines
    .map((line) => (line.startsWith(margin) ? line.slice(margin.length) : line))
    .join("\n");
}

function indentationOf(line: string): string {
  return line.slice(0, line.search(/[^ \t]|$/));
}
