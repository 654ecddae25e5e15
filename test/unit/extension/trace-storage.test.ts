import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { TraceStorage } from "../../../extension/trace-storage";

function temporaryFolder() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "sleuth-storage-"));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

test("a superseded trace is removed, but only once its export has ended", async () => {
  const storage = new TraceStorage(temporaryFolder());
  const trace = await storage.newTrace();
  fs.mkdirSync(trace);
  const foundByExport = storage.keepDuring(
    trace,
    delay(50).then(() => fs.existsSync(trace)),
  );
  await storage.remove(trace);
  expect(await foundByExport).toBe(true);
  expect(fs.existsSync(trace)).toBe(false);
});

test("a dead window's traces are removed, and a living one's stay", async () => {
  const folder = temporaryFolder();
  const deadPid = spawnSync(process.execPath, ["--version"]).pid;
  const [dead, living] = [deadPid, process.ppid].map((pid) =>
    path.join(folder, "traces", `${pid}`),
  );
  for (const traces of [dead, living]) fs.mkdirSync(traces, { recursive: true });
  await new TraceStorage(folder).newTrace();
  await expect.poll(() => fs.existsSync(dead), { timeout: 10_000 }).toBe(false);
  expect(fs.existsSync(living)).toBe(true);
});
