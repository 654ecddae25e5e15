/** How the panel looks at one tensor, wherever it came from. It pulls parts, never the whole. */
import type { Subject } from "./subject";

export const measures = ["absolute", "relative", "ulps"] as const;
export type Measure = (typeof measures)[number];

export type TensorRef =
  /** A value of the run. */
  | { kind: "value"; value: number }
  /** What a lane gives for `op.results[output]`. */
  | { kind: "lane"; op: number; output: number; lane: string }
  /** `file` is a position in the subject's `files`. */
  | { kind: "file"; file: number; name: string }
  /** a - b in float64: as it is, over the larger magnitude, or in ULPs of the narrower dtype. */
  | { kind: "difference"; a: TensorRef; b: TensorRef; measure: Measure };

/** The indices start, start + step, ... of one dimension. The step may be negative. */
export interface Range {
  start: number;
  step: number;
  count: number;
}

/** A two-dimensional cut. Every dimension has a range, and all but the two axes have one index. */
export interface Plane {
  ranges: readonly Range[];
  /** Null gives a single row, or a single column. */
  rowAxis: number | null;
  columnAxis: number | null;
}

/** A rectangle of a plane's cells. What lies outside the plane is left out of the answer. */
export interface Window {
  row: number;
  column: number;
  rows: number;
  columns: number;
}

export const MAX_TILE_CELLS = 4096;
export const MAX_PICTURE_CELLS = 65_536;

/** Exact values, in row-major order. */
export interface Tile {
  rows: number;
  columns: number;
  texts: string[];
  numbers: Float64Array;
}

export const marks = { nan: 1, positiveInfinity: 2, negativeInfinity: 4 } as const;

/** A window in blocks of elements, in row-major order. */
export interface Picture {
  rows: number;
  columns: number;
  /** Each block's finite element of the largest magnitude, so no outlier is averaged away. NaN if none. */
  numbers: Float64Array;
  /** The `marks` of all that a block holds. */
  marks: Uint8Array;
  /** Set where only some of each block was read, so that a NaN or an outlier may be missed. */
  sampled?: true;
}

export interface ElementDetail {
  text: string;
  /** Its bits from the top: sign, exponent and mantissa for a float, one field for an integer. */
  fields: { label: string; bits: string }[];
}

export interface Figures {
  dtype: string;
  shape: readonly number[];
  /** Labelled figures, ready to show. Empty where there are none. */
  statistics: { label: string; text: string }[];
  /** Of the finite elements. Null where there are none. */
  extent: { min: number; max: number } | null;
  nonFiniteCount: number;
  /** `counts[i]` finite, non-zero elements have a magnitude from 2^(lowest + i) up to twice that. */
  exponents: { lowest: number; counts: number[] };
  /** A float dtype's least subnormal, least normal and largest value. */
  limits: { subnormal: number; normal: number; max: number } | null;
  /** Set where the figures are of a part only, and says which. */
  partial: string | null;
  /** Why there are no values to show, if there are none. */
  missing: string | null;
}

interface OfTensor extends Subject {
  tensor: TensorRef;
}

export interface TensorRequests {
  /** `whole` reads all of a huge file, where by default a sample is read. */
  figures(params: OfTensor & { whole?: boolean }): Figures;
  picture(
    params: OfTensor & {
      plane: Plane;
      window: Window;
      rowsPerBlock: number;
      columnsPerBlock: number;
      /** Reads all of a huge window, where by default a sample is read. */
      whole?: boolean;
    },
  ): Picture;
  tile(params: OfTensor & { plane: Plane; window: Window }): Tile;
  element(params: OfTensor & { at: readonly number[] }): ElementDetail;
  /** The next NaN or infinity in row-major order, wrapping round. Null if there is none. */
  nextNonFinite(
    params: OfTensor & { after: readonly number[] | null; backwards: boolean },
  ): number[] | null;
}

/** The extension asks these for the panel, since they end in the clipboard or in a file. */
export interface SliceRequests {
  /** Nested lists that Python and JavaScript can read. Refuses a slice too large to paste. */
  sliceText(params: OfTensor & Slice): string;
  /** By the path's ending: `.npy` or `.safetensors`. */
  saveSlice(params: OfTensor & Slice & { path: string }): null;
}

export interface Slice {
  ranges: readonly Range[];
  /** The dimensions that were indexed with one number, and so are not in the result. */
  dropped: readonly number[];
}

export const tensorMethods = [
  "figures",
  "picture",
  "tile",
  "element",
  "nextNonFinite",
] as const satisfies (keyof TensorRequests)[];
