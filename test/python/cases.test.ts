import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import type { Report } from "../../engine/protocol";
import { caseRunner, CASES, pythonCases } from "../support/cases";
import { scratchFolder } from "../support/runs";

const run = caseRunner();
const scratch = scratchFolder();
const textOf = (name) => fs.readFileSync(path.join(CASES, name), "utf8");

const all = pythonCases("founding", "faulty", "fixed", "healthy");
const LOOP = "founding/bmm-loop.py";
const onCpu = all.filter((name) => !/cuda|xpu/.test(textOf(name)));
const onDevice = all.filter((name) => !onCpu.includes(name) && name !== LOOP);

/** Loops over large tensors, which would take minutes, and the turns that they are cut to. */
const SHORTENED = {
  "gather-grad-not-repeatable.py": 2,
  "validation-loop-memory-climbs.py": 10,
  "bmm-loop.py": 2,
};

function fileOf(name: string): string {
  const turns = SHORTENED[path.basename(name)];
  if (!turns) return path.join(CASES, name);
  return scratch.script("case.py", textOf(name).replace(/range\(\d+\)/, `range(${turns})`));
}

/** They print stray memory, their own memory use, or the outcome of a race. */
const VARYING = /faulty\/(seeded-gate|gather-grad)|validation-loop-memory/;
/** Their closing assertion fails on any accelerator, which is the fault that they show. */
const FAILING_ON_DEVICE = /founding\/fork-rng\.py|faulty\/gpu-(same-seed|replayed)/;

/** The rule that must fire first, and the lines that count as the cause. Model-labelled. */
const CAUSES = {
  "faulty/half-rmsnorm-zero-rows.py": ["overflow", 6],
  "faulty/half-attention-nan-output.py": ["overflow", 8],
  "faulty/checkpointed-block-grads-differ.py": ["rng-not-restored", 15, 8],
  "faulty/fork-rng-samples-differ.py": ["rng-not-restored", 7, 6],
  "faulty/gpu-replayed-dropout-differs.py": ["rng-not-restored", 9, 10],
  "faulty/training-noise-repeats.py": ["rng-reused", 4],
  "faulty/gpu-same-seed-different-noise.py": ["rng-device-streams", 5],
  "founding/fork-rng.py": ["rng-not-restored", 5, 6],
};

const reports: Report[] = [];

async function runCase(name: string): Promise<Report> {
  const report = await run(fileOf(name));
  reports.push(report);
  if (/^(fixed|healthy)|fork-rng-device-type/.test(name)) {
    expect(report.findings.filter(({ severity }) => severity !== "note")).toEqual([]);
  }
  if (name in CAUSES) {
    const [rule, ...lines] = CAUSES[name];
    expect(report.findings.at(0)?.rule).toBe(rule);
    expect(lines).toContain(report.findings[0].line);
  }
  return report;
}

describe("a case on the CPU ends and prints as it does under plain Python", () => {
  let bare;
  beforeAll(async () => {
    const args = [path.join(__dirname, "run-bare.py"), ...onCpu.map(fileOf)];
    const python = process.env.TENSOR_SLEUTH_TEST_PYTHON as string;
    const endings = JSON.parse((await promisify(execFile)(python, args)).stdout);
    bare = Object.fromEntries(onCpu.map((name, i) => [name, endings[i]]));
  });

  test.each(onCpu)("%s", async (name) => {
    const { status, stdout, standIn } = await runCase(name);
    expect({ status, standIn }).toEqual({ status: bare[name].status, standIn: null });
    if (!VARYING.test(name)) expect(stdout).toBe(bare[name].stdout);
  });
});

describe("a case for an accelerator runs without one", () => {
  test.each(onDevice)("%s", async (name) => {
    const { status, error, standIn } = await runCase(name);
    expect(standIn).toBe(/xpu/.test(textOf(name)) ? "xpu" : "cuda");
    if (FAILING_ON_DEVICE.test(name)) expect(error?.type).toBe("AssertionError");
    else expect(status).toBe("ok");
  });

  test(LOOP, async () => {
    const { status, stdout } = await run(fileOf(LOOP), { lanes: [] });
    expect({ status, stdout }).toEqual({ status: "ok", stdout: "128.0\n" });
  });
});

test.each([
  ["reference", 0.99],
  ["webgpu", 0.95],
])("of their ops that are not random, %s checks at least %f", (lane, share) => {
  const ops = reports.flatMap((report) => report.ops);
  const wanted = ops.filter(({ checks }) => checks[lane].reason !== "random");
  const missed = wanted.filter(({ checks }) => checks[lane].verdict === "unchecked");
  const byReason = {};
  for (const { name, checks } of missed) {
    const key = `${name}: ${checks[lane].reason}`;
    byReason[key] = (byReason[key] ?? 0) + 1;
  }
  console.log(`${lane} checks ${wanted.length - missed.length} of ${wanted.length} ops`);
  expect(1 - missed.length / wanted.length, JSON.stringify(byReason)).toBeGreaterThanOrEqual(share);
});
