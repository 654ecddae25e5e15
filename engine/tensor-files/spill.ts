/** Temporary files, for tensors that cannot be read where they lie. */
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type { ByteStore } from "./byte-store";

export const MAX_SPILL_BYTES = 4 * 2 ** 30;
/** Both sides of a comparison always fit. */
const MAX_TOTAL_BYTES = 2 * MAX_SPILL_BYTES;
const MAX_SPILLS = 32;
const IDLE_MILLISECONDS = 10 * 60_000;

/** The least recently used come first. */
const spills = new Set<Spill>();

function makeRoom(byteLength: number): void {
  let total = [...spills].reduce((sum, spill) => sum + spill.byteLength, byteLength);
  for (const spill of spills) {
    if (total <= MAX_TOTAL_BYTES && spills.size < MAX_SPILLS) return;
    total -= spill.byteLength;
    spill.close();
  }
}

/** It loses its name at once, so the system frees it however this process ends. */
function openNameless(): number {
  const file = path.join(os.tmpdir(), `tensor-sleuth-${randomUUID()}`);
  const descriptor = fs.openSync(file, "wx+", 0o600);
  fs.unlinkSync(file);
  return descriptor;
}

/** It closes when it has been idle for long, or when newer ones need its room. */
export class Spill implements ByteStore {
  private readonly idle = setTimeout(() => this.close(), IDLE_MILLISECONDS).unref();

  private constructor(
    private readonly descriptor: number,
    readonly byteLength: number,
  ) {}

  /** `write` may write up to `MAX_SPILL_BYTES`. Room for `expectedBytes` is made before it does. */
  static async create(
    expectedBytes: number,
    write: (descriptor: number) => Promise<void>,
  ): Promise<Spill> {
    makeRoom(expectedBytes);
    const descriptor = openNameless();
    try {
      await write(descriptor);
      const spill = new Spill(descriptor, fs.fstatSync(descriptor).size);
      makeRoom(spill.byteLength);
      spills.add(spill);
      return spill;
    } catch (error) {
      fs.closeSync(descriptor);
      throw error;
    }
  }

  /** Puts off its closing. False if that is too late. */
  keep(): boolean {
    if (!spills.delete(this)) return false;
    spills.add(this);
    this.idle.refresh();
    return true;
  }

  reading<T>(use: (descriptor: number) => T): T {
    if (!this.keep()) throw new Error("its unpacked copy made way for others: try again");
    return use(this.descriptor);
  }

  close(): void {
    clearTimeout(this.idle);
    if (spills.delete(this)) fs.closeSync(this.descriptor);
  }
}

/** A spill that is made when it is first needed, and again after it has closed. */
export class LazySpill implements ByteStore {
  private spill: Spill | undefined;
  private making: Promise<Spill> | undefined;

  constructor(private readonly make: () => Promise<Spill>) {}

  async prepare(): Promise<void> {
    if (this.spill?.keep()) return;
    this.making ??= this.make().finally(() => (this.making = undefined));
    this.spill = await this.making;
  }

  reading<T>(use: (descriptor: number) => T): T {
    if (!this.spill) throw new Error("it has not been unpacked");
    return this.spill.reading(use);
  }
}
