import type { EngineLanes } from "../lanes/engine-lanes";
import type { Method, Params, PythonCandidates, Result } from "../protocol";
import type { TraceFolder } from "../trace/trace-folder";

/** A request's subject, opened. */
export class Context {
  constructor(
    readonly lanes: EngineLanes,
    private readonly run: TraceFolder | null,
    readonly files: readonly string[] = [],
    readonly python?: PythonCandidates,
  ) {}

  get folder(): TraceFolder {
    if (!this.run) throw new Error("This needs a run, and only files are open.");
    return this.run;
  }
}

/** How one view's requests are answered. */
export type Answers<M extends Method> = {
  [K in M]: (context: Context, params: Params<K>) => Result<K> | Promise<Result<K>>;
};
