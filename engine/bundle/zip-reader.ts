import { createHash } from "node:crypto";
import fs from "node:fs";
import { text } from "node:stream/consumers";
import { type Entry, openPromise, type ZipFile } from "yauzl";
import { BUNDLE_SUFFIX } from "../protocol";
import {
  brokenLimit,
  damaged,
  entryNames,
  type Manifest,
  type ManifestEntry,
  MAX_ENTRIES,
  parseManifest,
  Refusal,
} from "./manifest";

const ZIP_SIGNATURE = "PK";

async function openZip(file: string): Promise<ZipFile> {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (!stats) throw new Refusal("there is no such file.");
  if (!stats.isFile()) throw new Refusal("it is not a file. Choose a .repro.zip file.");
  try {
    return await openPromise(file, { autoClose: false });
  } catch {
    const start = await text(fs.createReadStream(file, { end: ZIP_SIGNATURE.length - 1 }));
    if (start === ZIP_SIGNATURE) throw damaged("the zip file is cut short");
    throw new Refusal("it is not a zip file. Choose a .repro.zip file.");
  }
}

async function listEntries(zip: ZipFile): Promise<Map<string, Entry>> {
  if (zip.entryCount > MAX_ENTRIES) {
    throw new Refusal(`it has more entries than the limit of ${MAX_ENTRIES}.`);
  }
  const entries = new Map<string, Entry>();
  try {
    for await (const entry of zip.eachEntry()) {
      if (entries.has(entry.fileName)) throw new Error(`it holds ${entry.fileName} twice`);
      entries.set(entry.fileName, entry);
    }
  } catch (error) {
    const { message } = error as Error;
    const climber = /^(?:absolute path|invalid relative path): (.*)/s.exec(message)?.[1];
    if (climber) throw new Refusal(`its entry ${climber} climbs out of its folder.`);
    throw damaged(message);
  }
  const own = withoutTopFolder(entries);
  const limit = brokenLimit([...own].map(([name, one]) => ({ name, size: one.uncompressedSize })));
  if (limit) throw new Refusal(`${limit}.`);
  return own;
}

/** A bundle that was unzipped and zipped again lies in a folder, perhaps beside a Mac's extras. */
function withoutTopFolder(entries: Map<string, Entry>): Map<string, Entry> {
  if (entries.has(entryNames.manifest)) return entries;
  const names = [...entries.keys()].filter((name) => !name.split("/").includes("__MACOSX"));
  const manifests = names.filter((name) => name.endsWith(`/${entryNames.manifest}`));
  if (manifests.length > 1) {
    throw new Refusal("it holds several bundles. Unzip it, and zip each one's folder by itself.");
  }
  if (manifests.length === 0) {
    const inner = names.find((name) => name.endsWith(BUNDLE_SUFFIX));
    if (inner) throw new Refusal(`it is a zip file around ${inner}. Unzip it, and open that.`);
    return entries;
  }
  const top = manifests[0].slice(0, -entryNames.manifest.length);
  const inside = [...entries].filter(([name]) => name.startsWith(top));
  return new Map(inside.map(([name, entry]) => [name.slice(top.length), entry]));
}

/** A bundle's zip file. An entry's name is only ever looked up, never used as a path. */
export class BundleZip {
  private constructor(
    private readonly zip: ZipFile,
    private readonly entries: Map<string, Entry>,
  ) {}

  static async open(file: string): Promise<BundleZip> {
    const zip = await openZip(file);
    try {
      return new BundleZip(zip, await listEntries(zip));
    } catch (error) {
      zip.close();
      throw error;
    }
  }

  async manifest(): Promise<Manifest> {
    if (!this.entries.has(entryNames.manifest)) {
      throw new Refusal(`it is not a repro bundle: it has no ${entryNames.manifest}.`);
    }
    const manifest = parseManifest(await text(this.chunks(entryNames.manifest)));
    // The zip's directory tells this at once, before a large entry is unpacked in vain.
    for (const { name, size } of manifest.entries) {
      const entry = this.entries.get(name);
      if (!entry) throw damaged(`${name} is missing`);
      if (entry.uncompressedSize !== size) {
        throw damaged(`${name} cannot be unpacked to the size that the manifest lists`);
      }
    }
    return manifest;
  }

  /** Throws after the last chunk if they were not what the manifest lists. */
  async *verifiedChunks({ name, size, sha256 }: ManifestEntry): AsyncGenerator<Buffer> {
    const hash = createHash("sha256");
    let length = 0;
    for await (const chunk of this.chunks(name)) {
      hash.update(chunk);
      length += chunk.length;
      yield chunk;
    }
    if (length !== size || hash.digest("hex") !== sha256) {
      throw damaged(`${name} does not match its checksum`);
    }
  }

  close(): void {
    this.zip.close();
  }

  /** The zip library stops an entry that inflates past its stated size. */
  private async *chunks(name: string): AsyncGenerator<Buffer> {
    const entry = this.entries.get(name);
    if (!entry) throw damaged(`${name} is missing`);
    try {
      yield* await this.zip.openReadStreamPromise(entry);
    } catch (error) {
      throw damaged(`${name} cannot be unpacked (${(error as Error).message})`);
    }
  }
}
