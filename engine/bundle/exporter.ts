import type { EngineLanes } from "../lanes/engine-lanes";
import type { BundlePlan, BundleValues } from "../protocol";
import type { TraceFolder } from "../trace/trace-folder";
import { type Draft, draftBundles } from "./draft";
import { exportBundle } from "./export";
import { textHider } from "./private-text";
import { reproFiles } from "./repro-files";

/** The engine's exports: it remembers what was planned, and can cancel what is under way. */
export class Exporter {
  private readonly planned = new WeakMap<TraceFolder, { drafts: Draft[]; lateChecks: number }>();
  private readonly cancellations = new Map<string, AbortController>();

  constructor(private readonly lanes: EngineLanes) {}

  async plan(folder: TraceFolder, choices: BundleValues[]): Promise<BundlePlan[]> {
    const lateChecks = folder.trace.lateCheckCount;
    const signal = this.signalFor(folder);
    const drafts = await draftBundles(folder, this.lanes, choices, { signal });
    this.planned.set(folder, { drafts, lateChecks });
    return drafts.map(({ plan }) => plan);
  }

  async write(folder: TraceFolder, destination: string, values: BundleValues) {
    const signal = this.signalFor(folder);
    const planned = this.planned.get(folder);
    this.planned.delete(folder);
    const current = planned?.lateChecks === folder.trace.lateCheckCount ? planned.drafts : [];
    const draft =
      current.find(({ plan }) => plan.values === values) ??
      (await draftBundles(folder, this.lanes, [values], { signal }))[0];
    return exportBundle(folder, draft, destination, signal);
  }

  async issueReport(folder: TraceFolder): Promise<string> {
    const hide = textHider(folder.trace, folder.source);
    const work = { folder, lanes: this.lanes, hide, signal: this.signalFor(folder) };
    const [repro] = await reproFiles(work, ["needed"]);
    return repro.issueReport;
  }

  cancel(trace: string): void {
    this.cancellations.get(trace)?.abort(new Error("The export was cancelled."));
    this.cancellations.delete(trace);
  }

  private signalFor({ path }: TraceFolder): AbortSignal {
    const cancellation = this.cancellations.get(path) ?? new AbortController();
    this.cancellations.set(path, cancellation);
    return cancellation.signal;
  }
}
