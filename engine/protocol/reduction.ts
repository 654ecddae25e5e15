/** A run cut down to what its first finding needs. */
import type { Report } from "./report";
import type { InTrace } from "./subject";

export type Reduction =
  | { kind: "reduced"; opsBefore: number; opsAfter: number }
  | { kind: "kept"; opsBefore: number; opsAfter: number; why: string };

/** What `reduce --json` prints: the report of the bundle that it wrote. */
export interface ReducedReport extends Report {
  reduction: Reduction;
}

export interface ReductionRequests {
  /** Writes the reduced run's trace to `into`, a new folder, unless the run is kept. */
  reduce(params: InTrace & { into: string; seconds: number }): Reduction;
}
