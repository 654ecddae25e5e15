import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { ZipFile } from "yazl";
import { version } from "../../package.json";
import {
  brokenLimit,
  BUNDLE_FORMAT,
  type Contents,
  entryNames,
  type Manifest,
  type ManifestEntry,
  PRODUCT,
} from "./manifest";

export interface NewEntry {
  name: string;
  /** Drawn only as the entry is written. */
  chunks: Iterable<Uint8Array>;
  compress: boolean;
}

function* listing({ name, chunks }: NewEntry, listed: ManifestEntry[]): Generator<Uint8Array> {
  const hash = createHash("sha256");
  let size = 0;
  for (const chunk of chunks) {
    hash.update(chunk);
    size += chunk.length;
    yield chunk;
  }
  listed.push({ name, size, sha256: hash.digest("hex") });
}

function* manifestChunks(entries: ManifestEntry[], contents: Contents): Generator<Uint8Array> {
  const limit = brokenLimit(entries);
  if (limit) throw new Error(`${limit}. Export with fewer values, or make the script shorter`);
  const manifest: Manifest & Contents = {
    format: BUNDLE_FORMAT,
    product: PRODUCT,
    version,
    ...contents,
    entries,
  };
  yield Buffer.from(`${JSON.stringify(manifest, null, 2)}\n`);
}

/** The manifest comes last, once the other entries' checksums are known. */
function zipStream(entries: NewEntry[], contents: Contents): Readable {
  const zip = new ZipFile();
  const output = zip.outputStream as Readable;
  const fail = (error: Error) => output.destroy(error);
  const listed: ManifestEntry[] = [];
  const all = [
    ...entries.map((entry) => ({ ...entry, chunks: listing(entry, listed) })),
    { name: entryNames.manifest, chunks: manifestChunks(listed, contents), compress: true },
  ];
  zip.on("error", fail);
  for (const { name, chunks, compress } of all) {
    zip.addReadStreamLazy(name, { compress }, (provide) => {
      provide(null, Readable.from(chunks, { objectMode: false }).on("error", fail));
    });
  }
  zip.end();
  return output;
}

/** Writes the entries and their manifest, and gives the file's size. It is all or nothing. */
export async function writeZip(
  destination: string,
  entries: NewEntry[],
  contents: Contents,
  signal?: AbortSignal,
): Promise<number> {
  const partial = `${destination}.${randomUUID().slice(0, 8)}.partial`;
  const file = await fs.promises.open(partial, "wx");
  const removePartial = () => fs.rmSync(partial, { force: true });
  process.on("exit", removePartial);
  try {
    await pipeline(zipStream(entries, contents), file.createWriteStream({ flush: true }), {
      signal,
    });
    const { size } = await fs.promises.stat(partial);
    signal?.throwIfAborted();
    await fs.promises.rename(partial, destination);
    return size;
  } finally {
    await file.close();
    process.off("exit", removePartial);
    removePartial();
  }
}
