import { expect, test } from "vitest";
import { runForReport } from "../support/cli";
import { testFaults } from "../support/faults";
import { scratchFolder } from "../support/runs";

const scratch = scratchFolder();

testFaults({
  name: "script.py",
  start: ["import torch", "torch.ones(3)"],
  syntaxError: "x = = 1",
  raise: 'raise ValueError("on purpose")',
  endless: [
    "import os, subprocess, sys",
    'child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])',
    'print("pids", os.getpid(), child.pid, flush=True)',
    "while True: pass",
  ],
});

test("a script gets its arguments, and none of the engine's own variables", async () => {
  const file = scratch.script(
    "environment.py",
    "import json, os, sys",
    'print(json.dumps([sys.argv[1:], os.environ.get("ELECTRON_RUN_AS_NODE")]))',
  );
  const python = process.env.TENSOR_SLEUTH_TEST_PYTHON!;
  const flags = ["--python", python, "--lanes", "none"];
  const { report } = await runForReport(["run", file, ...flags, "--", "--json", "a b"]);
  expect(JSON.parse(report.stdout)).toEqual([["--json", "a b"], null]);
});
