/** Two tensors side by side, and errors along the run. */
import type { Check, JsonNumber } from "./report";
import type { InTrace, Subject } from "./subject";
import type { Measure, TensorRef } from "./tensors";

/** "recorded", "eager", or a lane's id. */
export type Side = string;

export const RECORDED: Side = "recorded";
/** A compiled call's eager twin. */
export const EAGER: Side = "eager";
/** In a `TensorRef`: the reference in full. The lane "reference" rounds it to the result's dtype. */
export const UNROUNDED_REFERENCE = "reference, unrounded";

export interface DiffElement {
  at: number[];
  /** Text that reads back exactly. */
  a: string;
  b: string;
  reference: string | null;
  /** Between A and B, without a sign. "Infinity" where only one is NaN or infinite. */
  errors: Record<Measure, JsonNumber>;
  /** ULPs from the reference. "overflow" where that is beyond the dtype, so no value is nearer. */
  ulpsOff: Record<"a" | "b", JsonNumber | "overflow"> | null;
}

/** Over the elements that differ and are finite on both sides. */
export interface ErrorSpread {
  largest: JsonNumber;
  /** `counts[i]` elements have an error from 2^(lowest + i) up to twice that. */
  histogram: { lowest: number; counts: number[] };
}

export interface Nearness {
  /** By the largest error and, where that is the same, by the count of elements. */
  nearer: "a" | "b" | "neither";
  /** `largest` is absolute, and leaves out a NaN or an infinity that both sides share. */
  a: { largest: JsonNumber; nearerIn: number };
  b: { largest: JsonNumber; nearerIn: number };
}

/** How `assert_close` fares, with A as `actual` and B as `expected`. */
export interface Closeness {
  /** How many elements fail its default tolerance. */
  failing: number;
  /** Each passes. It is the default alone where that does, and empty where none can. */
  tolerances: { rtol: number; atol: number }[];
  /** What else the call needs: `equal_nan=True`, `check_dtype=False`, or `.double()` on both. */
  equalNan: boolean;
  ignoreDtype: boolean;
  inFloat64: boolean;
}

export interface Comparison {
  /** The answer in a sentence or two, and then what else a reader should know. */
  sentence: string;
  notes: string[];
  shape: readonly number[];
  /** `ulps` is the dtype whose units in the last place are counted. */
  dtypes: { a: string; b: string; ulps: string };
  total: number;
  /** Two NaNs agree, and so do 0 and -0. */
  differing: number;
  /** Of those that differ: NaN or infinite in A alone, in B alone, or in both but not alike. */
  nonFinite: { onlyA: number; onlyB: number; unlike: number };
  errors: Record<Measure, ErrorSpread>;
  /** Worst first. Where A and B agree, those furthest from the reference. */
  worst: Record<Measure, DiffElement[]>;
  /** Null with no reference. */
  nearness: Nearness | null;
  closeness: Closeness;
}

/** A diff that cannot be made, such as for a random op or for two shapes. */
export interface NoDiff {
  unavailable: string;
}

export interface DiffSide {
  side: Side;
  /** Such as "webgpu (llvmpipe, software)". */
  label: string;
  check: Check | null;
  /** The op was passed over on this lane, and `checkNow` may give it a verdict. */
  checkable: boolean;
  tensor: TensorRef;
}

/** What can be compared for one op. */
export interface DiffChoices {
  name: string;
  file: string | null;
  line: number | null;
  /** For each result. */
  outputs: { label: string; sides: DiffSide[]; reference: TensorRef | null }[];
  /** The pair to start with. */
  initial: { a: Side; b: Side };
}

/** The largest error among a bucket's ops, and the op that has it. */
export interface ErrorPoint {
  op: number;
  error: JsonNumber;
}

export interface ErrorTrack {
  /** "recorded", or a lane's id. */
  side: Side;
  /** One entry for each bucket. Null where no op of it was measured. */
  added: (ErrorPoint | null)[];
  inherited: (ErrorPoint | null)[];
  /** The first op of each bucket at which this side is further off than rounding explains. */
  diverged: number[];
}

export interface ErrorCourse {
  /** The indices of each bucket's first and last op. */
  buckets: { first: number; last: number }[];
  tracks: ErrorTrack[];
  /** The first op with the verdict `diverged`, or compiled call that differs from its twin. */
  firstDivergence: number | null;
}

export interface LateCheck {
  /** The lanes that now have a verdict. */
  checked: string[];
  /** Why the others have none. */
  remarks: string[];
}

export const MAX_ERROR_BUCKETS = 400;

export interface DiffRequests {
  /** Reads both in bounded parts, however large they are. */
  compare(
    params: Subject & { a: TensorRef; b: TensorRef; reference?: TensorRef },
  ): Comparison | NoDiff;
  diffChoices(params: InTrace & { index: number }): DiffChoices;
  errorCourse(params: InTrace & { buckets: number; unit: "absolute" | "ulps" }): ErrorCourse;
  /** Checks an op on the lanes that passed it over, and keeps the verdicts in the trace. */
  checkNow(params: InTrace & { index: number }): LateCheck;
}

export const diffMethods = [
  "compare",
  "diffChoices",
  "errorCourse",
  "checkNow",
] as const satisfies (keyof DiffRequests)[];
