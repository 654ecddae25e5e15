import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { draftBundles } from "../../engine/bundle/draft";
import { exportBundle } from "../../engine/bundle/export";
import { unpackBundle } from "../../engine/bundle/open";
import { pathHider } from "../../engine/bundle/private-paths";
import { buildReport } from "../../engine/report/report";
import { TraceFolder } from "../../engine/trace/trace-folder";
import { type Entries, entriesIn, exportRun, lanes, withEntry, zipped } from "../support/bundles";
import { scratchFolder } from "../support/runs";
import { DROPPED, LANE_BYTES, RESTORED, sampleTrace, samples } from "../support/sample-trace";

const scratch = scratchFolder();
const original = sampleTrace(scratch.fresh());
const bundle = scratch.fresh(".repro.zip");
let entries: Entries;

beforeAll(async () => {
  await exportRun(original, bundle);
  entries = await entriesIn(bundle);
});

function replaced(bytes: Buffer, from: string, to: string): Buffer {
  expect(bytes.includes(from)).toBe(true);
  return Buffer.from(bytes.toString("latin1").replaceAll(from, to), "latin1");
}

/** A bundle with one entry changed, and a manifest that agrees unless `stale`. */
function edited(name: string, from: string, to: string, stale = false): Promise<Buffer> {
  const bytes = replaced(entries.get(name)!, from, to);
  return zipped(stale ? new Map(entries).set(name, bytes) : withEntry(entries, name, bytes));
}

async function withEntryNamed(name: string): Promise<Buffer> {
  const placeholder = "x".repeat(name.length);
  return replaced(await zipped(new Map(entries).set(placeholder, Buffer.of(1))), placeholder, name);
}

/** Changes the size that the zip's directory states for its last entry. */
async function withStatedSize(name: string, size: number): Promise<Buffer> {
  const others = [...entries].filter(([other]) => other !== name);
  const bytes = await zipped(new Map(others).set(name, entries.get(name)!));
  bytes.writeUInt32LE(size, bytes.lastIndexOf("PK\x01\x02") + 24);
  return bytes;
}

function open(bytes: Buffer, parent: string): Promise<TraceFolder> {
  const file = scratch.fresh(".zip");
  fs.writeFileSync(file, bytes);
  return unpackBundle(file, path.join(parent, "trace"));
}

function expectSameBytes(opened: TraceFolder): void {
  const bytesOf = (id: number) => opened.regionBytes(opened.trace.version(id));
  for (const { id, bytes } of samples) expect(bytesOf(id)).toEqual(bytes);
  expect(bytesOf(RESTORED)).toEqual(Uint8Array.of(1, 2, 3, 4, 5, 6));
  expect(bytesOf(DROPPED)).toBeNull();
  const [result] = opened.trace.op(0).checks.get("cpu")!.results!;
  expect(typeof result === "object" && opened.blobs.read(result!.bytes)).toEqual(LANE_BYTES);
}

test("export then open gives the same report and kept bytes, also a second time", async () => {
  const opened = await unpackBundle(bundle, scratch.fresh());
  const stdout = `${path.join("~", "data.pt")} .${path.sep}a.py\n`;
  expect(buildReport(opened.trace)).toEqual({ ...buildReport(original.trace), stdout });
  expect(JSON.parse(String(entries.get("report.json")))).toEqual(buildReport(opened.trace));
  expectSameBytes(opened);
  const again = scratch.fresh(".repro.zip");
  expect((await exportRun(opened, again)).byteLength).toBe(fs.statSync(again).size);
  expectSameBytes(await unpackBundle(again, scratch.fresh()));
});

test("no entry names the home folder or the script's folder", () => {
  expect([...entries.keys()]).toContain("snippet.py");
  for (const bytes of entries.values()) {
    expect(String(bytes)).not.toContain(os.homedir());
    expect(String(bytes)).not.toContain("alice");
  }
});

test.each([
  ["/home/al/x and '/home/al'", "~/x and '~'"],
  ["file:///home/al/work/a.ts:3", "file://./a.ts:3"],
  ["/home/al/workshop", "~/workshop"],
  ["/home/alice /home/al.b /srv/home/al", "/home/alice /home/al.b /srv/home/al"],
  [String.raw`\\home\\al\\x`, String.raw`~\\x`],
  ["g++ -I/home/al/include -isystem/home/al a-b/home/al", "g++ -I~/include -isystem~ a-b/home/al"],
  [String.raw`'failed:\n/home/al/x'`, String.raw`'failed:\n~/x'`],
  ["\x1b[1;35m/home/al/x \x1b[K/home/al", "\x1b[1;35m~/x \x1b[K~"],
  ["../../home/al/lib/m.py", "~/lib/m.py"],
])("the paths in %s are hidden whole or not at all", (text, hidden) => {
  expect(pathHider("/home/al/work", "/home/al")({ texts: [text] })).toEqual({ texts: [hidden] });
});

test("a failed export leaves an older bundle as it was, and no half file", async () => {
  const folder = scratch.folder();
  const destination = path.join(folder, "a.repro.zip");
  fs.writeFileSync(destination, "older");
  const broken = TraceFolder.open(sampleTrace(scratch.fresh()).path);
  const [draft] = await draftBundles(broken, lanes, ["all"]);
  broken.blobs.delete(broken.trace.version(0).bytes!.segment);
  await expect(exportBundle(broken, draft, destination)).rejects.toThrow("Cannot write");
  expect(fs.readdirSync(folder)).toEqual(["a.repro.zip"]);
  expect(fs.readFileSync(destination, "utf8")).toBe("older");
});

test("a cancel during the write leaves an older bundle as it was, and no half file", async () => {
  const folder = scratch.folder();
  const destination = path.join(folder, "a.repro.zip");
  fs.writeFileSync(destination, "older");
  const run = sampleTrace(scratch.fresh());
  const [draft] = await draftBundles(run, lanes, ["all"]);
  const cancellation = new AbortController();
  const read = run.blobs.read.bind(run.blobs);
  run.blobs.read = (blob) => {
    cancellation.abort(new Error("cancelled"));
    return read(blob);
  };
  const writing = exportBundle(run, draft, destination, cancellation.signal);
  await expect(writing).rejects.toThrow(/^cancelled$/);
  expect(fs.readdirSync(folder)).toEqual(["a.repro.zip"]);
  expect(fs.readFileSync(destination, "utf8")).toBe("older");
});

function inFolder(top: string): [string, Buffer][] {
  return [...entries].map(([name, bytes]) => [top + name, bytes]);
}

test.each(["bug.repro/", "Downloads/bug/", ""])(
  "a bundle that a Mac zipped again under '%s' opens",
  async (top) => {
    const extras = [`__MACOSX/${top}._manifest.json`, `__MACOSX/${top}manifest.json`, ".DS_Store"];
    const junk = extras.map((name): [string, Buffer] => [name, Buffer.of(0)]);
    const bytes = await zipped(new Map([...junk, ...inFolder(top)]));
    expectSameBytes(await open(bytes, scratch.folder()));
  },
);

test("a home folder is hidden in a file URL too", () => {
  const url = "at file:///home/j%C3%B6rg%20m/a.mjs:3";
  expect(pathHider(null, "/home/jörg m")(url)).toBe("at file://~/a.mjs:3");
});

const EVENTS = "trace/events.jsonl";
const JOURNAL = "trace/journal.jsonl";
const TENSORS = "tensors.safetensors";
const FIRST_DONE = '{"t":"done","op":0,"outputs":[0]}';
const COMPARISON = { t: "comparison", site: 0, actual: 99, expected: 0, passed: false };

function withLooseValue(user: object): string {
  const layout = { shape: [1000], strides: [1], offset: 0 };
  const value = { t: "value", id: 99, dtype: "bool", ...layout, device: "cpu", version: 0 };
  return [FIRST_DONE, JSON.stringify(value), JSON.stringify(user)].join("\n");
}

test.each<[string, () => Buffer | Promise<Buffer>, string | RegExp]>([
  ["text", () => Buffer.from("hello"), "not a zip file"],
  ["an empty file", () => Buffer.alloc(0), "not a zip file"],
  ["a truncated file", () => fs.readFileSync(bundle).subarray(0, -30), "cut short"],
  ["another zip", () => zipped(new Map([["a.txt", Buffer.of(1)]])), "not a repro bundle"],
  ["two bundles", () => zipped(new Map([...inFolder("a/"), ...inFolder("b/")])), "several bundles"],
  ["a zipped bundle", () => zipped(new Map([["a.repro.zip", Buffer.of(1)]])), "Unzip it"],
  ["a missing entry", () => zipped(new Map([...entries].slice(1))), "snippet.py is missing"],
  ["a bad checksum", () => edited("report.json", "a.py", "b.py", true), "its checksum"],
  ["a climbing entry", () => withEntryNamed("../escaped"), "climbs out"],
  ["a climbing Windows entry", () => withEntryNamed("a\\..\\..\\escaped"), "climbs out"],
  ["an absolute entry", () => withEntryNamed(scratch.fresh()), "climbs out"],
  ["a size past the limit", () => withStatedSize(EVENTS, 2 ** 31), "limit of 1024 MiB"],
  ["an understated size", () => withStatedSize(EVENTS, 10), "cannot be unpacked"],
  [
    "a newer format",
    () => edited("manifest.json", '"format": 1', '"format": 2', true),
    "update the extension",
  ],
  ["a line that is no event", () => edited(EVENTS, '"t":"site"', '"t":"exec"'), "no known event"],
  [
    "a region larger than its bytes",
    () => edited(EVENTS, '1,"shape":[2,3]', '1,"shape":[2,9]'),
    /version 0 does not fit/,
  ],
  [
    "a value larger than its bytes",
    () => edited(EVENTS, '0,"device"', '1,"device"'),
    /value 0 does not fit/,
  ],
  [
    "a compared value that no op used, larger than its bytes",
    () => edited(EVENTS, FIRST_DONE, withLooseValue(COMPARISON)),
    /value 99 does not fit/,
  ],
  [
    "a twin's value that no op used, larger than its bytes",
    () => edited(EVENTS, FIRST_DONE, withLooseValue({ t: "twin", op: 0, pairs: [[0, 99]] })),
    /value 99 does not fit/,
  ],
  [
    "too few strides",
    () => edited(EVENTS, '"strides":[1,2]', '"strides":[1]'),
    "strides of version 0",
  ],
  ["bytes in no tensor", () => edited(EVENTS, "bundle-0", "bundle-1"), "are missing"],
  [
    "a lane result of another size",
    () => edited(JOURNAL, '"bool"', '"int16"'),
    "op.0.cpu.0 does not fit",
  ],
  [
    "an error at an op that never ran",
    () =>
      edited(
        JOURNAL,
        '"error":null',
        '"error":{"type":"","message":"","file":null,"line":1,"op":99}',
      ),
    "op 99 is used but never defined",
  ],
  ["a run with no end", () => edited(JOURNAL, '{"t":"closed"}\n', ""), "has no end"],
  ["a named folder", () => edited(JOURNAL, '"folder":null', '"folder":"/"'), "names a folder"],
  [
    "a tensor of the wrong shape",
    () => edited(TENSORS, "[2,3]", "[2,4]"),
    "does not fit its bytes",
  ],
])("%s is refused, and leaves nothing behind", async (_, make, reason) => {
  const parent = scratch.folder();
  await expect(open(await make(), parent)).rejects.toThrow(reason);
  expect(fs.readdirSync(parent)).toEqual([]);
});

test("a bundle with any one byte changed opens whole or is refused", async () => {
  const whole = fs.readFileSync(bundle);
  const change = fc.tuple(fc.nat(whole.length - 1), fc.integer({ min: 1, max: 255 }));
  const property = fc.asyncProperty(fc.noBias(change), async ([position, flips]) => {
    const bytes = Buffer.from(whole);
    bytes[position] ^= flips;
    const outcome = await open(bytes, scratch.folder()).catch((error: Error) => error);
    if (outcome instanceof Error) expect(outcome.message).toMatch(/^Cannot open \S+: its? /);
    else expectSameBytes(outcome);
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});
