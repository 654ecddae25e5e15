import fs from "node:fs";

const LARGEST_TRANSFER = 2 ** 30;

/** Bytes that are read by position: a user's file, or a temporary one. */
export interface ByteStore {
  /** Where there is one, it must be awaited before each spell of reading. */
  prepare?(): Promise<void>;
  /** Lends a descriptor, which is good until `use` returns. */
  reading<T>(use: (descriptor: number) => T): T;
}

export function readInto(descriptor: number, start: number, bytes: Uint8Array): void {
  for (let done = 0; done < bytes.length;) {
    const length = Math.min(bytes.length - done, LARGEST_TRANSFER);
    const read = fs.readSync(descriptor, bytes, done, length, start + done);
    if (read === 0) throw new Error("it is cut short");
    done += read;
  }
}

export function readRange(descriptor: number, start: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  readInto(descriptor, start, bytes);
  return bytes;
}

function stampOf({ ino, size, mtimeNs, ctimeNs }: fs.BigIntStats): string {
  return [ino, size, mtimeNs, ctimeNs].join("-");
}

/** One version of a file. It is open only during a read, so its owner can replace or delete it. */
export class DiskFile implements ByteStore {
  readonly size: number;
  /** Differs for each version of the file. */
  readonly stamp: string;

  constructor(readonly path: string) {
    const stats = fs.statSync(path, { bigint: true });
    if (!stats.isFile()) throw new Error(stats.isDirectory() ? "it is a folder" : "it is no file");
    this.size = Number(stats.size);
    this.stamp = stampOf(stats);
  }

  reading<T>(use: (descriptor: number) => T): T {
    const descriptor = fs.openSync(this.path, "r");
    try {
      if (stampOf(fs.fstatSync(descriptor, { bigint: true })) !== this.stamp) {
        throw new Error("it changed while it was being read: try again");
      }
      return use(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
  }

  read(start: number, length: number): Buffer {
    return this.reading((descriptor) => readRange(descriptor, start, length));
  }
}
