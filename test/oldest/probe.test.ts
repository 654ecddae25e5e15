import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { caseRunner, CASES } from "../support/cases";
import { scratchFolder } from "../support/runs";

const interpreter = process.env.TENSOR_SLEUTH_TEST_OLDEST_PYTHON as string;
const options = {
  python: [{ path: interpreter, explicit: true }],
  lanes: ["reference", "torch:cpu"],
};
const run = caseRunner();
const scratch = scratchFolder();

/** A copy of the case, beside a module that makes `import numpy` fail as if it were absent. */
function withoutNumPy(name: string): string {
  const file = scratch.script("case.py", fs.readFileSync(path.join(CASES, name), "utf8"));
  fs.writeFileSync(
    path.join(path.dirname(file), "numpy.py"),
    "raise ModuleNotFoundError('numpy')\n",
  );
  return file;
}

test.each([
  "healthy/convnet-adam-step.py",
  "healthy/autocast-bf16-step.py",
  "faulty/scripted-addmm-differs.py",
])("%s prints what it prints bare, and is checked, with no NumPy", async (name) => {
  const file = withoutNumPy(name);
  const report = await run(file, options);
  expect(report.environment.torch).toMatch(/^2\.4\./);
  expect(report.status).toBe("ok");
  expect(report.stdout).toBe(
    execFileSync(interpreter, [file], { encoding: "utf8", stdio: "pipe" }),
  );
  for (const { identical, rounding } of report.coverage) {
    expect(identical + rounding).toBeGreaterThan(report.opCount / 2);
  }
});

test("a script for an absent device is told which PyTorch the stand-in needs", async () => {
  const report = await run("fixed/gpu-replayed-dropout-differs.py", options);
  expect(report).toMatchObject({ status: "raised", standIn: null });
  expect(JSON.stringify(report.notices)).toContain("2.10");
});
