/** What a request is about. The extension adds it, so the panel never learns or chooses a path. */

/** The interpreters to consider, best first. `PATH` is searched after them. */
export type PythonCandidates = { path: string; explicit: boolean }[];

/** A run is named by the path of its trace folder. */
export interface InTrace {
  trace: string;
}

export interface Subject extends Partial<InTrace> {
  /** Tensor files, for a `TensorRef` of the kind "file". */
  files?: string[];
  /** For `.pt` files. Absent where no program may be started. */
  python?: PythonCandidates;
}
