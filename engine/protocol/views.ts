/** What the panel is sent. Values that a person reads arrive as text, so that they are exact. */
import type { Check, Report, ReportOp, Status, TensorBrief } from "./report";

export type Phase = "recording" | "checking" | "done";

export interface RunSummary extends Omit<
  Report,
  "ops" | "random" | "status" | "stdout" | "stderr"
> {
  phase: Phase;
  /** Null while the script runs. */
  status: Status | null;
  /** Ops whose checks are in. */
  checkedCount: number;
  language: Language;
  /** What `file` fields are relative to. Null for an opened bundle and for an untitled script. */
  folder: string | null;
}

export type Language = "typescript" | "python";

export interface TensorRow extends TensorBrief {
  /** The value's id, for `tensor` and `tile`. */
  value: number;
  nonFinite: boolean;
}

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
  /** The lanes that a diff of this op should start with: one CPU side and one GPU side. */
  defaultDiff: { a: Side; b: Side };
}

export interface TensorDetail extends TensorRow {
  strides: readonly number[];
  offset: number;
  contiguous: boolean;
  byteLength: number;
  /** The lane that really computed it, where its device was absent. */
  computedOn: string | null;
  producer: number | null;
  /** Labelled figures, ready to show. Empty where there are none. */
  statistics: { label: string; text: string }[];
  /** Why there are no values to show, if there are none. */
  missing: string | null;
}

/** A rectangle over a tensor's last two dimensions. A 1-d tensor is one row, a 0-d one one cell. */
export interface Window {
  /** One index for each dimension before the last two. */
  leading: readonly number[];
  row: number;
  column: number;
  rows: number;
  columns: number;
}

export const MAX_TILE_CELLS = 4096;

/** The part of a window that lies inside the tensor, in row-major order. */
export interface Tile {
  rows: number;
  columns: number;
  texts: string[];
  numbers: Float64Array;
}

/** "recorded", or a lane's id. */
export type Side = string;

export const RECORDED: Side = "recorded";

export interface DiffSide {
  side: Side;
  /** Such as "webgpu (llvmpipe, software)". */
  label: string;
  check: Check | null;
}

export interface DiffElement {
  coordinates: number[];
  a: string;
  b: string;
  /** Null, like the distances, where the op has no reference. */
  reference: string | null;
  /** Distances from the reference. */
  ulpsA: number | null;
  ulpsB: number | null;
}

/** Each cell holds the largest |a - b| of a block of elements; Infinity for a NaN on one side. */
export interface HeatMap {
  rows: number;
  columns: number;
  rowsPerCell: number;
  columnsPerCell: number;
  cells: Float64Array;
}

export interface Diff {
  a: DiffSide;
  b: DiffSide;
  dtype: string;
  shape: readonly number[];
  differing: number;
  /** Where the sides differ most or, if they agree, where they are furthest from the reference. */
  worst: DiffElement | null;
  nearer: "a" | "b" | "neither";
  /** Over the whole tensor: all dimensions but the last are folded into rows. */
  heatMap: HeatMap;
}

/** A diff that cannot be made, such as for a random op. */
export interface NoDiff {
  unavailable: string;
}

/** The tensor that a statement gave a variable the last time it ran. Lines count from 1. */
export interface Assignment extends Omit<TensorBrief, "name"> {
  /** The variable as written, which ends at `endColumn` of `line`. */
  name: string;
  line: number;
  endColumn: number;
  /** Of the whole statement. */
  firstLine: number;
  lastLine: number;
  value: number;
  op: number;
  /** An earlier turn or call gave another dtype, shape or device. */
  varies: boolean;
}

/** Text to add to a file. Lines count from 1, and columns from 0. */
export interface Insertion {
  line: number;
  column: number;
  text: string;
}
