import { TraceFolder } from "../trace/trace-folder";

/** Each holds its events and a cache of bytes in memory. The panel shows one at a time. */
const MAX_IDLE_TRACES = 3;

interface Entry {
  folder: TraceFolder;
  users: number;
}

/** The traces that the engine has in memory. One that is in use is never closed. */
export class OpenTraces {
  /** Least recently used first. */
  private readonly entries = new Map<string, Entry>();

  /** Lends the trace at a path, which `open` reads or makes if it is not in memory. */
  async use<T>(
    location: string,
    work: (folder: TraceFolder) => T | Promise<T>,
    open: (location: string) => TraceFolder = TraceFolder.open,
  ): Promise<T> {
    const entry = this.entries.get(location) ?? { folder: open(location), users: 0 };
    this.entries.delete(location);
    this.entries.set(location, entry);
    entry.users++;
    try {
      return await work(entry.folder);
    } finally {
      entry.users--;
      this.closeIdle();
    }
  }

  /** Call before writing a new trace at a path, so that an older one there cannot answer for it. */
  forget(location: string): void {
    const entry = this.entries.get(location);
    if (!entry) return;
    if (entry.users > 0) throw new Error(`The trace ${location} is in use. Choose a new folder.`);
    this.entries.delete(location);
    entry.folder.close();
  }

  private closeIdle(): void {
    const idle = [...this.entries].filter(([, { users }]) => users === 0);
    for (const [location] of idle.slice(0, -MAX_IDLE_TRACES)) this.forget(location);
  }
}
