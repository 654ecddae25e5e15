/** Tensor files. */
import type { Subject } from "./subject";
import type { TensorRef } from "./tensors";

export type FileFormat = "npy" | "npz" | "safetensors" | "pytorch";

/** By a name's ending, without its dot. */
export const fileFormats: Readonly<Record<string, FileFormat>> = {
  npy: "npy",
  npz: "npz",
  safetensors: "safetensors",
  pt: "pytorch",
  pth: "pytorch",
};

export function formatOfName(name: string): FileFormat | null {
  const ending = /\.(\w+)$/.exec(name)?.[1].toLowerCase() ?? "";
  return Object.hasOwn(fileFormats, ending) ? fileFormats[ending] : null;
}

export interface FileSummary {
  byteLength: number;
  tensorCount: number;
  /** A safetensors file's own, or what a `.pt` file holds besides tensors. Long texts are cut. */
  metadata: { key: string; text: string }[];
  /** Including those that `metadata` has no room for. */
  metadataCount: number;
}

export interface FileEntry {
  name: string;
  /** Null, like the shape, where even that cannot be read. */
  dtype: string | null;
  shape: readonly number[] | null;
  /** What was assumed or converted in order to read it. */
  note: string | null;
  /** Why its values cannot be read, if they cannot. */
  problem: string | null;
}

/** "equal" is about values, not dtypes: two NaNs agree, and so do 0 and -0. */
export const matches = [
  "differs",
  "shapes-differ",
  "only-in-a",
  "only-in-b",
  "unreadable",
  "equal",
  "pending",
] as const;
export type Match = (typeof matches)[number];

/** A tensor of one file, or the tensors of two files that go by one name. */
export interface FileRow {
  name: string;
  a: FileEntry | null;
  b: FileEntry | null;
  /** Null with one file. */
  match: Match | null;
}

export const MAX_FILE_ROWS = 150;

export interface Tolerance {
  rtol: number;
  atol: number;
}

export interface FileRequests {
  /** One for each file. */
  fileSummaries(params: Subject): FileSummary[];
  /** A row passes the filter if each of its words is in the row's name or dtype. */
  fileRows(
    params: Subject & { filter: string; hideEqual: boolean; start: number; count: number },
  ): { total: number; rows: FileRow[] };
  /** Compares two files' tensors for a moment, and counts the rows. Ask until none is pending. */
  matchFiles(params: Subject): Record<Match, number>;
  /** How many elements fail |a - b| <= atol + rtol * |b|. For the command line. */
  countBeyond(params: Subject & Tolerance & { a: TensorRef; b: TensorRef }): number;
}

export const fileMethods = [
  "fileSummaries",
  "fileRows",
  "matchFiles",
] as const satisfies (keyof FileRequests)[];
