/** The outline of a run's ops, and one op's details. */
import type { Check, ReportOp, Severity, Verdict } from "./report";
import type { InTrace } from "./subject";
import type { TensorRow } from "./views";

export interface OpRow extends ReportOp {
  outputs: TensorRow[];
  /** The text of its source line, where that is in the script itself. */
  source: string | null;
  random: boolean;
  /** False for the op that raised, or that was running when the run ended. */
  finished: boolean;
}

export interface DrawView {
  /** Such as "default generator of cpu". */
  generator: string;
  /** Such as "Philox, seed 42, offset 16". */
  before: string;
  after: string;
}

export interface OpDetail extends OpRow {
  arguments: { name: string; text: string; tensors: TensorRow[] }[];
  draw: DrawView | null;
  /** On a compiled call: how it compares with its eager twin, and the twin's results. */
  eager?: { sentence: string; results: TensorRow[] };
  /** What the op raised. */
  error: string | null;
}

export const badges = ["nan", "infinity", "cast", "transfer", "draw", "raised", "eager"] as const;
/** `eager` marks a compiled call that differs from its eager twin. */
export type Badge = (typeof badges)[number];

/** A verdict as it is shown. A wrong result can repeat, so a repeat never looks like a pass. */
export type Outcome = Verdict | "repeats";

export function outcomeOf({ verdict, repeat, raises }: Check): Outcome {
  if (raises === "lane" || raises === "recorded") return "diverged";
  return repeat && verdict === "identical" ? "repeats" : verdict;
}

/** An op must meet all that is given. */
export interface OpFilter {
  /** Words, each of which is in the op's name, source line, module or results' names. */
  text?: string;
  /** Of any argument or result, like `device`. */
  dtype?: string;
  device?: string;
  /** On any lane. */
  verdict?: Outcome;
  badge?: Badge | "finding";
}

/** Decides which rows the outline has. */
export interface OutlineView {
  filter: OpFilter;
  /** The groups that start open: source lines, all but loops with many matches, all, or none. */
  unfold: "lines" | "matches" | "all" | "none";
  /** The groups around this op start open too. */
  revealed: number | null;
  /** By a group's id, whether the user left it open. */
  folds: Record<string, boolean>;
}

export type GroupKind =
  | "line"
  | "loop"
  | "iterations"
  | "iteration"
  | "views"
  | "library"
  | "backward"
  | "compiled"
  | "twin";

export interface OutlineRow {
  id: string;
  kind: GroupKind | "op";
  label: string;
  detail: string;
  file: string | null;
  line: number | null;
  /** The indices of its first and last op. */
  first: number;
  last: number;
  depth: number;
  /** The position of its group's row. */
  parent: number | null;
  /** Counted from 1. */
  sibling: number;
  siblingCount: number;
  /** Null for an op. */
  open: boolean | null;
  /** Null for an open group, whose rows speak for themselves. */
  summary: RowSummary | null;
}

/** Of the row's ops that pass the filter. */
export interface RowSummary {
  opCount: number;
  badges: Partial<Record<Badge, number>>;
  /** The gravest finding on them. */
  finding: { severity: Severity; rule: string } | null;
  /** By lane, how many ops had each outcome. */
  outcomes: Record<string, Partial<Record<Outcome, number>>>;
  /** By lane, for the row of an op. */
  checks?: Record<string, Check>;
}

export const MAX_OUTLINE_ROWS = 400;

export interface OutlinePage {
  rows: OutlineRow[];
  rowCount: number;
  /** How many ops pass the filter. */
  matchCount: number;
  /** Null where the filter or a fold hides that op. */
  revealedRow: number | null;
  /** Those of the whole run, to filter by. */
  dtypes: string[];
  devices: string[];
}

export interface OpRequests {
  outline(params: InTrace & { view: OutlineView; start: number; count: number }): OutlinePage;
  /** The op that stands for a source line, in the iteration of the op `near`. Null if none ran. */
  opAtLine(
    params: InTrace & { file: string; line: number; near: number | null; filter: OpFilter },
  ): number | null;
  /** By position in the run. */
  ops(params: InTrace & { start: number; count: number }): OpRow[];
  op(params: InTrace & { index: number }): OpDetail;
}

export const opMethods = [
  "outline",
  "opAtLine",
  "ops",
  "op",
] as const satisfies (keyof OpRequests)[];
