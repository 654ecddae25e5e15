import type { OpFilter } from "../../protocol";
import type { TraceFolder } from "../../trace/trace-folder";
import { matcherOf } from "./filter";
import { asideOf, OpIndex } from "./op-index";
import { stretchesOf } from "./repeats";

interface Cursor {
  file: string;
  line: number;
  near: number | null;
  filter: OpFilter;
}

/**
 * The last op that a line's statement ran, itself or through a call, since that made its result.
 * Moving down from the op `near` gives the line's next visit, and moving up its previous one, so the
 * cursor stays in one iteration.
 */
export function opAtLine(folder: TraceFolder, { file, line, near, filter }: Cursor): number | null {
  const index = OpIndex.of(folder);
  const { ops, script, stacks } = index;
  const statement = script.statementAt(file, line);
  const matches = matcherOf(folder.trace, index, filter);
  const isUnder = (position: number) =>
    stacks[position].some((frame) => frame.line === statement && frame.file === file);

  const from = near === null ? -1 : index.positionOf(near);
  const current = from < 0 ? undefined : ops.at(from);
  if (current?.site.file === file && current.site.line === line) return current.index;

  const results = stretchesOf({ start: 0, end: ops.length }, isUnder).flatMap((visit) => {
    if (!visit.key) return [];
    for (let position = visit.end - 1; position >= visit.start; position--) {
      if (!asideOf(ops[position]) && matches(position)) return [{ ...visit, position }];
    }
    return [];
  });
  const isDownwards = !current || (current.site.line ?? 0) < line;
  const next = results.find(({ end }) => end > from);
  const previous = results.findLast(({ start }) => start <= from);
  const chosen = isDownwards ? (next ?? previous) : (previous ?? next);
  return chosen ? ops[chosen.position].index : null;
}
