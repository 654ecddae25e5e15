/** What happened to the generators, as the panel, the terminal and the report's `random` show it. */

export type RandomAction =
  | "create"
  | "seed"
  | "draw"
  | "split"
  | "save"
  | "restore"
  /** A fork ended, and left this generator where the draws inside it had moved it. */
  | "escape";

/** Decoded, such as "Philox, seed 42, offset 16". `before` is null where it is unknown. */
export interface StateChange {
  before: string | null;
  after: string;
}

/** What one row did to one generator. In a loop, the states are those of the first pass. */
export interface RandomMark extends StateChange {
  /** A position in `tracks`. */
  track: number;
  action: RandomAction;
  /** In a loop, unless its last pass ends in the same state as its first. */
  lastPass?: StateChange;
  /** The latest earlier mark that ended in the same state. */
  sameAs?: { row: number; track: number };
}

export interface RandomRow {
  /** `loop` heads the rows that repeat, and `omitted` stands for the middle of a long run. */
  kind: "step" | "fork" | "forkEnd" | "loop" | "omitted";
  /** Such as "randn", "seed 42", "10 times" or "gpu escaped; restored cpu". */
  label: string;
  file: string | null;
  line: number | null;
  /** The index of the op that drew. */
  op: number | null;
  /** With `loop`, its passes. With `omitted`, the rows left out. */
  count?: number;
  /** The forks and loops around it, outermost first. */
  within: ("fork" | "loop")[];
  marks: RandomMark[];
}

export interface RandomTrack {
  /** Short enough to head a column, such as "cpu" or "numpy". */
  name: string;
  description: string;
}

export interface RandomView {
  tracks: RandomTrack[];
  /** In the order of the run. */
  rows: RandomRow[];
}
