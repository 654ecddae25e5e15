import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import type { RunRecord } from "../../../extension/run-record";
import { TraceStorage } from "../../../extension/trace-storage";

const LIMITS = { runs: 2, bytes: 1000 };

function temporaryFolder() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "sleuth-storage-"));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

function makeTrace(storage: TraceStorage, bytes = 10): string {
  const trace = storage.newTrace();
  fs.mkdirSync(path.join(trace, "tensors"), { recursive: true });
  fs.writeFileSync(path.join(trace, "tensors", "0"), Buffer.alloc(bytes));
  return trace;
}

function recordAt(time: number): RunRecord {
  const origin = { kind: "untitled" } as const;
  return { file: "a.ts", workspace: "", time, tone: "good", verdict: "fine", origin };
}

async function finishRun(storage: TraceStorage, time: number, bytes?: number): Promise<string> {
  const trace = makeTrace(storage, bytes);
  storage.keep(trace, recordAt(time));
  await storage.release(trace);
  return trace;
}

const timesIn = (storage: TraceStorage) => storage.list().map(({ time }) => time);

test("a trace that was not kept is removed, but only once its export has ended", async () => {
  const storage = new TraceStorage(temporaryFolder());
  const trace = makeTrace(storage);
  let endExport = () => {};
  void storage.keepDuring(trace, new Promise<void>((resolve) => (endExport = resolve)));
  await storage.release(trace);
  expect(fs.existsSync(trace)).toBe(true);
  endExport();
  await expect.poll(() => fs.existsSync(trace), { timeout: 10_000 }).toBe(false);
});

test("a dead window's unfinished trace is removed, and a living one's stays", async () => {
  const folder = temporaryFolder();
  const deadPid = spawnSync(process.execPath, ["--version"]).pid;
  const [dead, living] = [deadPid, process.ppid].map((pid) =>
    makeTrace(new TraceStorage(folder, LIMITS, pid)),
  );
  await new TraceStorage(folder).prune();
  expect([dead, living].map(fs.existsSync)).toEqual([false, true]);
});

test("a later window finds the latest runs, up to the count", async () => {
  const folder = temporaryFolder();
  const storage = new TraceStorage(folder, LIMITS);
  const traces = [];
  for (const time of [1, 2, 3]) traces.push(await finishRun(storage, time));
  await storage.releaseAll();
  const later = new TraceStorage(folder, LIMITS);
  expect(timesIn(later)).toEqual([3, 2]);
  expect(traces.map(fs.existsSync)).toEqual([false, true, true]);
  expect(later.open(path.basename(traces[0]))).toBeNull();
  expect(later.open(path.basename(traces[1]))).toMatchObject({ record: recordAt(2) });
});

test("old runs go once the bytes are spent, and an oversized run displaces none", async () => {
  const storage = new TraceStorage(temporaryFolder(), LIMITS);
  await finishRun(storage, 1, 600);
  await finishRun(storage, 2, 600);
  expect(timesIn(storage)).toEqual([2]);
  await finishRun(storage, 3, 1001);
  expect(timesIn(storage)).toEqual([2]);
});

test("a run that another window has open is neither pruned nor cleared away", async () => {
  const folder = temporaryFolder();
  const storage = new TraceStorage(folder, LIMITS);
  const other = new TraceStorage(folder, LIMITS, process.ppid);
  const oldest = await finishRun(storage, 1);
  other.open(path.basename(oldest));
  for (const time of [2, 3, 4]) await finishRun(storage, time);
  expect(timesIn(storage)).toEqual([4, 3, 1]);
  await storage.forget(storage.list().map(({ key }) => key));
  expect(fs.existsSync(oldest)).toBe(true);
  await other.release(oldest);
  expect(fs.readdirSync(path.dirname(oldest))).toEqual([]);
});

test("a damaged record costs only its own run, and a path is no key", async () => {
  const storage = new TraceStorage(temporaryFolder(), LIMITS);
  const damaged = await finishRun(storage, 1);
  const whole = await finishRun(storage, 2);
  fs.writeFileSync(`${damaged}.json`, '{"file":');
  expect(timesIn(storage)).toEqual([2]);
  expect(storage.open(`../runs/${path.basename(whole)}`)).toBeNull();
});
