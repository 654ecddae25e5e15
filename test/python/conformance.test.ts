import { execFile } from "node:child_process";
import fs from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { lanesOf, passingShare, REQUIRED_SHARE } from "../conformance/summary";
import { scratchFolder } from "../support/runs";

const scratch = scratchFolder();

test("a seeded share of PyTorch's OpInfo samples passes on all three lanes", async () => {
  const counts = scratch.fresh(".json");
  const options = [
    "--share=0.02",
    "--dtypes=float32,float16,bfloat16,int64,uint8",
    `--json=${counts}`,
  ];
  const { stdout } = await promisify(execFile)(process.execPath, [
    "scripts/conformance.mjs",
    ...options,
  ]).catch((failure) => failure);
  const tally = JSON.parse(fs.readFileSync(counts, "utf8"));

  expect(tally.unexplained, stdout).toEqual({});
  expect(Object.keys(tally.overloads).length).toBeGreaterThan(200);
  expect(lanesOf(tally)).toEqual(["reference", "cpu", "webgpu"]);
  for (const lane of lanesOf(tally)) {
    expect(passingShare(tally, lane)).toBeGreaterThanOrEqual(REQUIRED_SHARE);
  }
});
