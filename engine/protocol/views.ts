/** What the panel is sent. Values that a person reads arrive as text, so that they are exact. */
import type { Report, Status, TensorBrief } from "./report";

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
  /** Checks that were asked for after the run. */
  lateCheckCount: number;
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

export interface OpLink {
  index: number;
  /** Short, such as "matmul". */
  name: string;
  file: string | null;
  line: number | null;
}

export interface Alias extends TensorRow {
  /** The op that gave it or, for a tensor from elsewhere, that first read it. */
  op: number;
}

export interface TensorDetail extends TensorRow {
  strides: readonly number[];
  offset: number;
  contiguous: boolean;
  byteLength: number;
  /** The lane that really computed it, where its device was absent. */
  computedOn: string | null;
  producer: number | null;
  madeBy: OpLink | null;
  /** The first few of `readByCount`. */
  readBy: OpLink[];
  readByCount: number;
  /** Other layouts over the same storage, named ones first: the first few of `aliasCount`. */
  aliases: Alias[];
  aliasCount: number;
  /** Labelled figures, ready to show. Empty where there are none, or they take long: ask `figures`. */
  statistics: { label: string; text: string }[];
  /** Why there are no values to show, if there are none. */
  missing: string | null;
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
