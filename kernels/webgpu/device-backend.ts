import type { Backend, Node } from "../primitives";
import { Commands, type Limits } from "./commands";
import { GraphRun } from "./graph";

const errorScopes = [
  { filter: "validation", meaning: "The GPU refused a kernel" },
  { filter: "internal", meaning: "The GPU's driver failed" },
  { filter: "out-of-memory", meaning: "The GPU ran out of memory" },
] as const;

/** Runs graphs that fit the device, one at a time, because error scopes belong to the device. */
export class DeviceBackend implements Backend {
  private readonly commands: Commands;
  private queue: Promise<unknown> = Promise.resolve();
  private lostBecause?: string;

  constructor(
    private readonly device: GPUDevice,
    limits: Limits,
  ) {
    this.commands = new Commands(device, limits);
    void device.lost.then(({ message }) => {
      this.lostBecause ??= `The GPU device was lost: ${message}`;
    });
  }

  isLost(): boolean {
    return this.lostBecause !== undefined;
  }

  run(outputs: readonly Node[]): Promise<Uint8Array[]> {
    const result = this.queue.then(() => this.runAlone(outputs));
    this.queue = result.catch(() => undefined);
    return result;
  }

  close(): void {
    this.lostBecause ??= "The GPU device was closed.";
    // Destroying the device under a pending readback can abort the process.
    this.queue = this.queue.then(() => {
      this.commands.dropCaches();
      this.device.destroy();
    });
  }

  private async runAlone(outputs: readonly Node[]): Promise<Uint8Array[]> {
    if (this.lostBecause) throw new Error(this.lostBecause);
    for (const { filter } of errorScopes) this.device.pushErrorScope(filter);
    const [outcome] = await Promise.allSettled([new GraphRun(this.commands).run(outputs)]);
    this.commands.finish();
    const failure = (await this.popErrorScopes()) ?? this.lostBecause;
    if (failure) {
      this.commands.dropCaches();
      throw new Error(failure);
    }
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  }

  /** Running out of memory comes first, since it causes validation errors in its wake. */
  private async popErrorScopes(): Promise<string | undefined> {
    const messages = errorScopes.toReversed().map(async ({ meaning }) => {
      const error = await this.device.popErrorScope().catch((reason: Error) => reason);
      return error ? `${meaning}: ${error.message.split("\n")[0]}` : undefined;
    });
    return (await Promise.all(messages)).find((message) => message !== undefined);
  }
}
