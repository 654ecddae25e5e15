/** Exporting and opening repro bundles. */
import type { InTrace } from "./subject";
import type { RunSummary } from "./views";

export const BUNDLE_SUFFIX = ".repro.zip";

/** Which tensor values go in: what fits 25 MB, with what the findings need first; all; or none. */
export const bundleValues = ["needed", "all", "none"] as const;
export type BundleValues = (typeof bundleValues)[number];

/** What a bundle would hold. Sizes are upper bounds, since tensors may still compress. */
export interface BundlePlan {
  values: BundleValues;
  byteLength: number;
  parts: { label: string; byteLength: number }[];
  /** What is left out, and why. Empty if the bundle holds the whole run. */
  leftOut: string[];
  /** What falls short in the repro scripts. */
  notes: string[];
}

export interface BundleRequests {
  /** One plan for each of `choices`. An export that follows writes what its plan says. */
  planBundle(params: InTrace & { choices: BundleValues[] }): BundlePlan[];
  exportBundle(params: InTrace & { path: string; values: BundleValues }): { byteLength: number };
  /** The Markdown of a bundle's `report.md`. */
  issueReport(params: InTrace): string;
  /** Makes this trace's pending `planBundle`, `exportBundle` and `issueReport` requests fail. */
  cancelExport(params: InTrace): null;
  /** Unpacks into `trace`, a new folder. */
  openBundle(params: InTrace & { path: string }): RunSummary;
}

export function fileSizeText(bytes: number): string {
  if (bytes <= 999e3) return `${Math.ceil(bytes / 1e3)} kB`;
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(2)} GB`;
}
