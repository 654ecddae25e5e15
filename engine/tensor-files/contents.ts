/** What each format's reader gives. */
import type { Shape } from "../../kernels/layout";
import type { ByteStore } from "./byte-store";
import type { NpyHeader } from "./npy";
import type { StoredArray } from "./stored-array";

export interface ReadableEntry {
  name: string;
  array: StoredArray;
  /** What was assumed or converted in order to read it. */
  note: string | null;
}

export interface UnreadableEntry {
  name: string;
  array?: undefined;
  dtype?: string;
  shape?: Shape;
  /** A clause such as "it holds strings". */
  problem: string;
}

export type Entry = ReadableEntry | UnreadableEntry;

export interface Contents {
  entries: Entry[];
  metadata: [key: string, text: string][];
}

/** `start` is where the .npy file starts in the store. */
export function npyEntry(name: string, header: NpyHeader, store: ByteStore, start = 0): Entry {
  const { assumption, dataStart, dataLength: _, ...array } = header;
  return { name, array: { ...array, store, start: start + dataStart }, note: assumption };
}
