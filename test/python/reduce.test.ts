import path from "node:path";
import { expect, test } from "vitest";
import type { ReducedReport } from "../../engine/protocol";
import { runCli, runForReport } from "../support/cli";
import { scratchFolder } from "../support/runs";

const scratch = scratchFolder();
const script = path.join(__dirname, "..", "cases", "faulty", "half-attention-nan-output.py");

test("half-precision attention reduces to at most 5 ops, with no Python", async () => {
  const [whole, small] = [scratch.fresh(".repro.zip"), scratch.fresh(".repro.zip")];
  const python = process.env.TENSOR_SLEUTH_TEST_PYTHON as string;
  await runForReport(["run", script, "--python", python, "--lanes", "none", "--bundle", whole]);

  const env = { PATH: "", TENSOR_SLEUTH_TEST_PYTHON: undefined };
  const { code, stdout } = await runCli(["reduce", whole, "--out", small, "--json"], { env });
  const printed = JSON.parse(stdout) as ReducedReport;
  expect(code).toBe(0);
  expect(printed.reduction.kind).toBe("reduced");

  const { report } = await runForReport(["open", small]);
  const [finding] = report.findings;
  expect(report.ops.length).toBeLessThanOrEqual(5);
  expect(finding).toMatchObject({ rule: "overflow", severity: "warning", line: 8 });
  expect(report.ops.find(({ index }) => index === finding.op)?.name).toBe("aten.bmm.default");
  expect(printed.findings).toEqual(report.findings);
});
