/** NumPy's archive: a zip file of .npy files, stored by `savez` or deflated by `savez_compressed`. */
import fs from "node:fs";
import { pipeline } from "node:stream/promises";
import zlib from "node:zlib";
import { type Entry as ZipEntry, openPromise, type ZipFile } from "yauzl";
import type { DiskFile } from "./byte-store";
import { type Contents, type Entry, npyEntry } from "./contents";
import { readNpyHeader } from "./npy";
import { LazySpill, MAX_SPILL_BYTES, Spill } from "./spill";

const STORED = 0;
const DEFLATED = 8;
const CHUNK_BYTES = 2 ** 20;
/** Enough, once inflated, for nearly every .npy header. */
const FIRST_LOOK_BYTES = 256;
const GZIP_HEADER = Buffer.from([0x1f, 0x8b, DEFLATED, 0, 0, 0, 0, 0, 0, 0]);

/** An entry, and where its bytes start in the archive. */
interface Member {
  file: DiskFile;
  entry: ZipEntry;
  start: number;
}

function damaged(cause: unknown): Error {
  const { code, message } = cause as NodeJS.ErrnoException;
  return code?.startsWith("Z_") ? new Error(`it is damaged (${message})`) : (cause as Error);
}

function inflateStart({ file, entry, start }: Member, length: number): Buffer {
  for (let look = FIRST_LOOK_BYTES; ; look *= 2) {
    const packed = file.read(start, Math.min(look, entry.compressedSize));
    const bytes = zlib.inflateRawSync(packed, { finishFlush: zlib.constants.Z_SYNC_FLUSH });
    if (bytes.length >= length) return bytes.subarray(0, length);
    // Deflate never doubles a length, so the rest would not help.
    if (look >= Math.min(entry.compressedSize, 2 * length + CHUNK_BYTES / 16)) {
      throw new Error("it is cut short");
    }
  }
}

/** In gzip's wrapping, zlib verifies the entry's checksum and length, which yauzl does not. */
function* asGzip({ file, entry, start }: Member): Generator<Buffer> {
  yield GZIP_HEADER;
  for (let done = 0; done < entry.compressedSize; done += CHUNK_BYTES) {
    yield file.read(start + done, Math.min(CHUNK_BYTES, entry.compressedSize - done));
  }
  const trailer = Buffer.alloc(8);
  trailer.writeUInt32LE(entry.crc32);
  trailer.writeUInt32LE(entry.uncompressedSize % 2 ** 32, 4);
  yield trailer;
}

function inflate(member: Member): Promise<Spill> {
  const { uncompressedSize } = member.entry;
  return Spill.create(uncompressedSize, async (descriptor) => {
    const write = async (chunks: AsyncIterable<Buffer>) => {
      let length = 0;
      for await (const chunk of chunks) {
        length += chunk.length;
        if (length > uncompressedSize) throw new Error("it is damaged (longer than it says)");
        fs.writeFileSync(descriptor, chunk);
      }
    };
    const gunzip = zlib.createGunzip({ chunkSize: CHUNK_BYTES });
    await pipeline(asGzip(member), gunzip, write).catch((error) => Promise.reject(damaged(error)));
  });
}

function readMember(name: string, member: Member): Entry {
  const { file, entry, start } = member;
  if (entry.isEncrypted()) throw new Error("it is encrypted");
  if (entry.compressionMethod === STORED) {
    const header = readNpyHeader((length) => file.read(start, length), entry.compressedSize);
    return npyEntry(name, header, file, start);
  }
  if (entry.compressionMethod !== DEFLATED) {
    throw new Error("it is compressed in a way that NumPy does not use: save it with savez");
  }
  const header = readNpyHeader((length) => inflateStart(member, length), entry.uncompressedSize);
  if (entry.uncompressedSize > MAX_SPILL_BYTES) {
    const limit = `${MAX_SPILL_BYTES / 2 ** 30} GiB`;
    const problem = `it unpacks to more than ${limit}: save it with savez, which does not compress`;
    return { name, dtype: header.dtype, shape: header.shape, problem };
  }
  return npyEntry(name, header, new LazySpill(() => inflate(member)));
}

async function listMember(file: DiskFile, zip: ZipFile, entry: ZipEntry): Promise<Entry> {
  const name = entry.fileNameRaw.toString().replace(/\.npy$/, "");
  try {
    const { fileDataStart: start } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
    return readMember(name, { file, entry, start });
  } catch (error) {
    return { name, problem: damaged(error).message };
  }
}

export async function listNpz(file: DiskFile): Promise<Contents> {
  let zip: ZipFile | undefined;
  try {
    // Names are never used as paths, so those that yauzl would refuse, such as "/a", are fine.
    zip = await openPromise(file.path, { autoClose: false, decodeStrings: false });
    const entries: Entry[] = [];
    for await (const entry of zip.eachEntry()) {
      const isFolder = entry.fileNameRaw.toString().endsWith("/");
      if (!isFolder) entries.push(await listMember(file, zip, entry));
    }
    return { entries, metadata: [] };
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code) throw cause;
    throw new Error("it is not a zip file, as a .npz file is, or it is damaged", { cause });
  } finally {
    zip?.close();
  }
}
