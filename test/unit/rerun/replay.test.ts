import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { EngineLanes } from "../../../engine/lanes/engine-lanes";
import { GuardedPyTorch, onlyComputes } from "../../../engine/lanes/guarded-pytorch";
import type { Finding, ReplayReport } from "../../../engine/protocol";
import type { ReplayRequest } from "../../../engine/python/replay-server";
import { replayRun } from "../../../engine/rerun/replay-run";
import { renderReplay } from "../../../engine/rerun/text";
import { runCli } from "../../support/cli";
import { scratchFolder } from "../../support/runs";
import { type Written, WrittenTrace } from "../../support/written-trace";

const scratch = scratchFolder();
const engine = new EngineLanes({ noGpu: { message: "There is no adapter.", remedy: null } });
afterAll(() => engine.close());

const half = (...values: number[]): Written => ({ dtype: "float16", shape: [2], values });

/** A run in which `x * x` gave `result`, and whose recorded finding blames that op. */
function squaring(x: Written, result: Written, claim: Partial<Finding>, name = "aten.mul.Tensor") {
  const written = new WrittenTrace(scratch.fresh());
  const input = written.tensor(x);
  const { tensor } = written.op(name, [input, input], result);
  written.folder.record({ t: "observed", site: 0, value: tensor, how: "printed" });
  return closed(written, claim);
}

function closed({ folder }: WrittenTrace, claim: Partial<Finding>) {
  const place = { file: "a.py", line: 1, op: 0 };
  const finding = {
    rule: "overflow",
    severity: "warning" as const,
    message: "",
    fix: "",
    chain: [],
  };
  folder.note({ t: "ended", status: "ok", error: null });
  folder.note({ t: "lane", id: "torch:cpu", hardware: "Z80", software: false });
  folder.note({ t: "finding", finding: { ...finding, ...place, ...claim } });
  folder.note({ t: "closed" });
  return folder;
}

async function replayed(folder: WrittenTrace["folder"], lanes = ["reference", "cpu"]) {
  try {
    return await replayRun(folder, engine, lanes, undefined);
  } finally {
    folder.close();
  }
}

describe("a recorded finding", () => {
  test("reproduces where a lane overflows too, and the trace is left as it was", async () => {
    const folder = squaring(half(3, 300), half(9, Infinity), {});
    const journal = fs.readFileSync(folder.file("journal"), "utf8");
    const report = await replayed(folder);
    expect(report.reproductions).toMatchObject([{ reproduces: "yes" }]);
    expect(report.findings.map(({ rule }) => rule)).toEqual(["overflow"]);
    expect(renderReplay(report)).toContain(
      "On their Z80, mul.Tensor (op 0, a.py:1) gave inf at [1]; here it gives inf (cpu); the reference is 90000.",
    );
    expect(fs.readFileSync(folder.file("journal"), "utf8")).toBe(journal);
  });

  test("does not where only their kernel overflowed", async () => {
    const report = await replayed(squaring(half(3, 30), half(9, Infinity), {}));
    const values = { recorded: { value: "inf" }, here: [{ value: "900" }], reference: "900" };
    expect(report.reproductions).toMatchObject([{ reproduces: "no", values }]);
    expect(report.divergences).toMatchObject([values]);
    expect(report.findings).toEqual([]);
  });

  test("does not where the bundle only claims it", async () => {
    const report = await replayed(squaring(half(3, 4), half(9, 16), {}));
    expect(report.reproductions).toMatchObject([{ reproduces: "no" }]);
  });

  test.each([
    ["no lane runs", {}, "aten.mul.Tensor", []],
    ["the op is the script's own", {}, "demo.square.default", ["cpu"]],
    ["it is about memory", { rule: "memory-growth" }, "aten.mul.Tensor", ["cpu"]],
    ["it blames an op that is not there", { op: 7 }, "aten.mul.Tensor", ["cpu"]],
  ])("cannot be judged where %s", async (_, claim, name, lanes) => {
    const report = await replayed(squaring(half(3, 300), half(9, Infinity), claim, name), lanes);
    expect(report.reproductions).toMatchObject([{ reproduces: "cannot tell" }]);
  });

  test.each([
    [3, "yes"],
    [2, "cannot tell"],
  ])("that 2 elements and %i cannot be added: %s", async (length, reproduces) => {
    const written = new WrittenTrace(scratch.fresh());
    const other: Written = { dtype: "float16", shape: [length], values: Array(length).fill(1) };
    const args = [written.tensor(half(1, 2)), written.tensor(other)];
    written.folder.record({ t: "op", index: 0, name: "aten.add.Tensor", site: 0, args });
    written.folder.record({ t: "raised", op: 0, type: "RuntimeError", message: "size" });
    const report = await replayed(closed(written, { rule: "shape-mismatch" }));
    expect(report.reproductions).toMatchObject([{ reproduces }]);
  });

  test("stays on its line of the text", async () => {
    const message = "\u001b[2J\n  Reproduces: yes.";
    const text = renderReplay(await replayed(squaring(half(3, 4), half(9, 16), { message })));
    expect(text).not.toContain("\u001b");
    expect(text.match(/^ *Reproduces: \w+/gm)).toEqual(["  Reproduces: no"]);
  });
});

describe("the engine's guard", () => {
  test.each([
    "aten.from_file.default",
    "aten.from_file.out",
    "aten.save.default",
    "aten._print.default",
    "aten.a_later_op.default",
    "aten.add.Tensor.__class__",
    "c10d.allreduce_.default",
    "higher_order.cond.default",
    "demo.add.Tensor",
    "load_library",
  ])("refuses %s before it looks for Python", async (name) => {
    const pytorch = new GuardedPyTorch([{ path: scratch.fresh(), explicit: true }]);
    const request = { t: "replay", name } as ReplayRequest;
    await expect(pytorch.ask(request)).rejects.toThrow("never runs it");
  });

  test("allows numeric ops that the engine lacks", () => {
    const names = ["lgamma_.default", "linalg_qr.default", "grid_sampler_2d_backward.default"];
    expect(names.filter((name) => !onlyComputes(`aten.${name}`))).toEqual([]);
  });
});

test("a bundle from a CUDA GPU replays without one, and shows its TF32 convolution", async () => {
  const bundle = path.join(__dirname, "..", "..", "fixtures", "cuda-sample.repro.zip");
  const checksum = () => createHash("sha256").update(fs.readFileSync(bundle)).digest("hex");
  const before = checksum();
  const { code, stdout } = await runCli(["replay", bundle, "--lanes", "reference,cpu", "--json"]);
  const report = JSON.parse(stdout) as ReplayReport;
  expect(code).toBe(0);
  expect(report.lanes.map(({ id }) => id)).toEqual(["reference", "cpu"]);
  // The script convolves on line 10 with TF32, and on line 12 without.
  expect(report.divergences).toMatchObject([
    { op: { name: "aten.convolution.default", line: 10 }, recorded: { hardware: "NVIDIA H200" } },
  ]);
  expect(report.ops.find(({ line }) => line === 12)?.checks.cpu.verdict).toBe("rounding");
  expect(checksum()).toBe(before);
}, 60_000);
