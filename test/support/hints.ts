import { expect } from "vitest";
import { assignmentsIn } from "../../engine/inspect/assignments/assignments";
import type { Trace } from "../../engine/trace/trace";

/** Each line must have just the hints that its comment lists after "hint:", and otherwise none. */
export function expectHints(trace: Trace, file: string, text: string): void {
  const assignments = assignmentsIn(trace, file, text);
  const lines = text.split("\n");
  const shown = lines.map((source, row) => {
    const hints = assignments
      .filter(({ line }) => line === row + 1)
      .map(({ name, endColumn, dtype, shape, device, varies }) => {
        const written = source.slice(endColumn - name.length, endColumn);
        return `${written} ${dtype}[${shape.join(", ")}] ${device}${varies ? " varies" : ""}`;
      });
    return source.replace(/ hint:.*/, "") + (hints.length > 0 ? ` hint: ${hints.join("; ")}` : "");
  });
  expect(shown).toEqual(lines);
}
