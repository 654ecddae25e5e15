import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { afterAll, expect, test, vi } from "vitest";

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "tool-cache-"));
vi.stubEnv("TENSOR_SLEUTH_CACHE", folder);
const { cached, fetchIntoCache } = await import("../../../scripts/tools/cache.mjs");

afterAll(() => fs.rmSync(folder, { recursive: true }));

test("a fetch that was cut short is not cached, and the next one starts clean", async () => {
  const cutShort = fetchIntoCache("tool", (target) => {
    fs.mkdirSync(target);
    fs.writeFileSync(path.join(target, "half"), "");
    throw new Error("connection lost");
  });
  await expect(cutShort).rejects.toThrow("connection lost");
  expect(cached("tool")).toBeUndefined();

  await fetchIntoCache("tool", (target) => fs.mkdirSync(target));
  expect(cached("tool")).toBe(path.join(folder, "tool"));
  expect(fs.readdirSync(cached("tool"))).toEqual([]);
});

test("a finished fetch is never deleted", async () => {
  await fetchIntoCache("kept", (target) => fs.mkdirSync(target));
  await expect(fetchIntoCache("kept", () => {})).rejects.toThrow("delete it to fetch it again");
  expect(cached("kept")).toBe(path.join(folder, "kept"));
});
