import type { Call } from "../ops/call";
import type { Result } from "../ops/evaluate";
import type { LaneInfo } from "../protocol";

/** Somewhere an op can be run again. */
export interface Lane {
  readonly info: LaneInfo;
  /** Throws `NotSupported` for what it lacks, and `Misuse` where the op raises on it. */
  run(call: Call): Promise<Result[]>;
}
