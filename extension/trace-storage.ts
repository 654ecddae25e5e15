import { randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";

/** All windows share the extension's storage, so each keeps its traces under its process id. */
export class TraceStorage {
  private readonly root: string;
  private readonly own: string;
  private readonly readers = new Map<string, Promise<unknown>>();

  constructor(storageFolder: string) {
    this.root = path.join(storageFolder, "traces");
    this.own = path.join(this.root, String(process.pid));
  }

  /** A path for the engine to make a trace at. */
  async newTrace(): Promise<string> {
    await fs.mkdir(this.own, { recursive: true });
    for (const name of await fs.readdir(this.root)) {
      if (!isRunning(Number(name))) void removeFolder(path.join(this.root, name));
    }
    return path.join(this.own, randomUUID());
  }

  /** Puts off the trace's removal until `work` has ended. */
  keepDuring<T>(trace: string, work: Promise<T>): Promise<T> {
    this.readers.set(trace, Promise.allSettled([this.readers.get(trace), work]));
    return work;
  }

  async remove(trace: string): Promise<void> {
    await this.readers.get(trace);
    this.readers.delete(trace);
    await removeFolder(trace);
  }

  removeAll(): Promise<void> {
    return removeFolder(this.own);
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

async function removeFolder(folder: string): Promise<void> {
  try {
    await fs.rm(folder, { recursive: true, force: true, maxRetries: 3 });
  } catch {
    // Windows refuses while a file is open. A later window removes what this one leaves.
  }
}
