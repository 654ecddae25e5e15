/** Which groups are open, and how that changes. */
import type { OpFilter, OutlineRow, OutlineView } from "../../engine/protocol";

export interface Folding extends Omit<OutlineView, "folds"> {
  /** By id, the groups that the user opened or closed, with the ops that they cover. */
  folds: Record<string, Pick<OutlineRow, "first" | "last"> & { open: boolean }>;
}

export const AT_FIRST: Folding = { filter: {}, unfold: "lines", revealed: null, folds: {} };

export function isFiltering(filter: OpFilter): boolean {
  return Object.values(filter).some((value: string | undefined) => value?.trim());
}

export function viewOf({ folds, ...rest }: Folding): OutlineView {
  const entries = Object.entries(folds).map(([id, { open }]) => [id, open] as const);
  return { ...rest, folds: Object.fromEntries(entries) };
}

export function toggled(folding: Folding, { id, first, last, open }: OutlineRow): Folding {
  return { ...folding, folds: { ...folding.folds, [id]: { first, last, open: !open } } };
}

/** What opened only for the op that was revealed before closes again. */
export function revealing(folding: Folding, op: number | null): Folding {
  const kept = Object.entries(folding.folds).filter(
    ([, { open, first, last }]) => open || op === null || op < first || op > last,
  );
  return { ...folding, revealed: op, folds: Object.fromEntries(kept) };
}

/** A filter unfolds what it finds. Without one, the selected op is in sight again. */
export function filtered(filter: OpFilter, selected: number | null): Folding {
  return {
    filter,
    unfold: isFiltering(filter) ? "matches" : "lines",
    revealed: selected,
    folds: {},
  };
}
