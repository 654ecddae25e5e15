import type { Call } from "../ops/call";
import type { Result } from "../ops/evaluate";
import type { LaneInfo } from "../protocol";

export interface LaneResult extends Result {
  /** Says what ran, where that was not the op itself. */
  note?: string;
}

/** Somewhere an op can be run again. */
export interface Lane {
  readonly info: LaneInfo;
  /** Throws `NotSupported` for what it lacks, and `Misuse` or `RaisedOnLane` where the op raises. */
  run(call: Call): Promise<LaneResult[]>;
}

/** The user's own PyTorch raised, as it would have in the script on that device. */
export class RaisedOnLane extends Error {}
