import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { runOnPyTorch, TorchLane } from "../../engine/lanes/torch-lane";
import type { Report } from "../../engine/protocol";
import { PyTorch } from "../../engine/python/pytorch";
import { checkRaised } from "../../engine/replay/check-raised";
import { argumentOf, callOf } from "../../engine/replay/recorded";
import { renderReport } from "../../engine/report/text";
import type { Op } from "../../engine/trace/trace";
import { runForReport } from "../support/cli";
import { probe, testPython } from "../support/probe";

describe("the script's own process", () => {
  const script = path.join(__dirname, "torch-lanes.py");
  const lines = fs.readFileSync(script, "utf8").split("\n");
  let report: Report;
  const opsAt = (mark: string) =>
    report.ops.filter(({ line }) => lines[line! - 1].endsWith(`# ${mark}`));
  const checksAt = (mark: string) => opsAt(mark).at(-1)!.checks;

  beforeAll(async () => {
    const lanes = "reference,torch:cpu,torch:xpu";
    ({ report } = await runForReport(["run", script, "--python", testPython, "--lanes", lanes]));
  }, 120_000);

  test("ends and prints as it does bare", () => {
    expect(report.error?.message).toBe("The script exited with code 3.");
    expect(report.stdout).toBe("exit handler\n");
    expect(report.stderr).not.toContain("noise");
  });

  test("replays custom ops and strided writes", () => {
    for (const mark of ["custom", "strided"]) {
      expect(checksAt(mark)["torch:cpu"]).toMatchObject({ verdict: "identical", repeat: true });
    }
    expect(checksAt("custom")["torch:xpu"].reason).toBe("no such device");
  });

  test("leaves files alone", () => {
    expect(checksAt("file").reference.note).toMatch(/never run again/);
    expect(checksAt("file")["torch:cpu"].note).toMatch(/never run again/);
  });

  test("gives float64 as the reference, which accuses only the planted fault", () => {
    const accused = report.ops.filter(({ checks }) =>
      Object.values(checks).some(({ verdict }) => verdict === "diverged"),
    );
    expect(accused.map(({ name }) => name)).toEqual(["demo.ignores_strides.default"]);
    const unique = opsAt("unique").filter(({ outputs }) => outputs.length > 0);
    expect(unique.length).toBeGreaterThanOrEqual(6);
    expect(unique.filter(({ checks }) => checks.reference.verdict === "unchecked")).toEqual([]);
  });

  test("maps a fused op that has no float64 kernel", () => {
    const layers = opsAt("fused").filter(({ name }) => name === "aten.mkldnn_rnn_layer.default");
    // PyTorch for Apple silicon has no such kernel, and runs plain ops.
    const expected =
      process.arch === "x64" ? ["rounding", "rounding"] : layers.map(() => "rounding");
    expect(layers.map(({ checks }) => checks.reference.verdict)).toEqual(expected);
  });

  test("shows an op that raises only on the lane", () => {
    expect(checksAt("raises")["torch:cpu"]).toMatchObject({ raises: "lane" });
    expect(renderReport(report)).toContain("but raises on torch:cpu. ValueError: not here");
  });

  test("is followed by a fresh one when a replay kills it", () => {
    expect(checksAt("fatal")["torch:cpu"].reason).toBe("lane failed");
    expect(checksAt("after")["torch:cpu"].verdict).toBe("identical");
    expect(checksAt("forgotten")["torch:cpu"].note).toMatch(/script defined this op/);
  });
});

test("a fresh process tries an op that raised elsewhere, and is replaced when it hangs", async () => {
  const { folder, lastAt } = await probe(
    [
      "import torch",
      "x = torch.ones(2, 2)",
      "x @ x  # works",
      "x @ torch.ones(3, 3)  # fails",
    ].join("\n"),
  );
  const callFor = (op: Op) =>
    callOf(folder.trace, op, (value) => argumentOf(value, folder.regionBytes));
  const pytorch = new PyTorch([{ path: testPython, explicit: true }]);
  const lane = new TorchLane(pytorch, "cpu", "a CPU");
  const raisedOnGpu = (op: Op): Op => ({
    ...op,
    finished: false,
    lane: "torch:cuda",
    raised: { type: "RuntimeError", message: "not implemented for 'Long'" },
  });
  try {
    const [works, fails] = [lastAt("works"), lastAt("fails")].map(raisedOnGpu);
    expect((await checkRaised(lane, works, callFor(works))).raises).toBe("recorded");
    expect((await checkRaised(lane, fails, callFor(fails))).raises).toBe("both");

    // The process waits for ever for the bytes that this request promises.
    const tensors = [{ length: 1 }];
    const endless = { t: "hardware" as const, device: "cpu", tensors };
    await expect(pytorch.ask(endless, [], 0.2)).rejects.toThrow("gave no answer in 0.2 s");
    const [product] = await runOnPyTorch(pytorch, callFor(lastAt("works")), "cpu", 0);
    expect([...new Float64Array(product.tensor.bytes.buffer)]).toEqual([2, 2, 2, 2]);
  } finally {
    await pytorch.release();
  }
}, 120_000);
