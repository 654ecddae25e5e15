import type { Notifications } from "../protocol";
import { phaseOf } from "../report/report";
import type { Trace } from "../trace/trace";

const OUTPUT_MILLISECONDS = 40;
const PROGRESS_MILLISECONDS = 200;

/** Settles once the notification has been written, or never can be. */
export type Notify = <N extends keyof Notifications>(
  name: N,
  params: Notifications[N],
) => Promise<void>;

/** Tells the client about one run as it goes, in few messages. */
export class RunFeed {
  private readonly timers = [
    setInterval(() => this.sendOutput(), OUTPUT_MILLISECONDS),
    setInterval(() => this.sendProgress(), PROGRESS_MILLISECONDS),
  ];
  private batches: Notifications["output"][] = [];
  private lastProgress = "";

  constructor(
    private readonly location: string,
    private readonly trace: Trace,
    private readonly notify: Notify,
  ) {
    this.sendProgress();
  }

  addOutput(stream: Notifications["output"]["stream"], text: string): void {
    const last = this.batches.at(-1);
    if (last?.stream === stream) last.text += text;
    else this.batches.push({ trace: this.location, stream, text });
  }

  /** Sends what is left, ahead of the run's answer. */
  close(): void {
    for (const timer of this.timers) clearInterval(timer);
    this.sendOutput();
    this.sendProgress();
  }

  private sendOutput(): void {
    for (const batch of this.batches) void this.notify("output", batch);
    this.batches = [];
  }

  private sendProgress(): void {
    const { ops, checkedCount } = this.trace;
    const progress = { phase: phaseOf(this.trace), opCount: ops.length, checkedCount };
    const key = JSON.stringify(progress);
    if (key === this.lastProgress) return;
    this.lastProgress = key;
    void this.notify("progress", { trace: this.location, ...progress });
  }
}
