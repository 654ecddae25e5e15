import { createHash } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { openPromise } from "yauzl";
import { ZipFile } from "yazl";
import { draftBundles, type DraftOptions } from "../../engine/bundle/draft";
import { exportBundle } from "../../engine/bundle/export";
import { EngineLanes } from "../../engine/lanes/engine-lanes";
import type { BundleValues } from "../../engine/protocol";
import type { TraceFolder } from "../../engine/trace/trace-folder";

export type Entries = Map<string, Buffer>;

export const lanes = new EngineLanes({ noGpu: { message: "No GPU in this test.", remedy: null } });

export async function exportRun(
  folder: TraceFolder,
  destination: string,
  { values = "needed", ...options }: DraftOptions & { values?: BundleValues } = {},
) {
  const [draft] = await draftBundles(folder, lanes, [values], options);
  return { plan: draft.plan, ...(await exportBundle(folder, draft, destination)) };
}

export async function entriesIn(bundle: string): Promise<Entries> {
  const entries: Entries = new Map();
  const zip = await openPromise(bundle);
  for await (const entry of zip.eachEntry()) {
    entries.set(entry.fileName, await buffer(await zip.openReadStreamPromise(entry)));
  }
  return entries;
}

export function zipped(contents: Entries): Promise<Buffer> {
  const zip = new ZipFile();
  for (const [name, bytes] of contents) zip.addBuffer(bytes, name);
  zip.end();
  return buffer(zip.outputStream);
}

/** With one entry replaced, and a manifest that agrees. */
export function withEntry(entries: Entries, name: string, bytes: Buffer): Entries {
  const manifest = JSON.parse(String(entries.get("manifest.json")));
  Object.assign(
    manifest.entries.find((entry: { name: string }) => entry.name === name),
    { size: bytes.length, sha256: createHash("sha256").update(bytes).digest("hex") },
  );
  return new Map(entries)
    .set(name, bytes)
    .set("manifest.json", Buffer.from(JSON.stringify(manifest)));
}
