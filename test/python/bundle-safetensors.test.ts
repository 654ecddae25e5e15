import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { exportRun } from "../support/bundles";
import { scratchFolder } from "../support/runs";
import { LANE_BYTES, RESTORED, sampleTrace, samples } from "../support/sample-trace";

const scratch = scratchFolder();

const READER = `
import json, sys, zipfile
import torch
from safetensors.torch import load_file

with zipfile.ZipFile(sys.argv[1]) as bundle:
    assert bundle.testzip() is None
    tensors = load_file(bundle.extract("tensors.safetensors", sys.argv[2]))
print(json.dumps({
    name: [str(t.dtype), list(t.shape), t.flatten().view(torch.uint8).tolist()]
    for name, t in tensors.items()
}))
`;

test("Python's zipfile and safetensors read every kept tensor of a bundle", async () => {
  const bundle = scratch.fresh(".repro.zip");
  await exportRun(sampleTrace(scratch.fresh()), bundle);
  const python = process.env.TENSOR_SLEUTH_TEST_PYTHON!;
  const printed = execFileSync(python, ["-c", READER, bundle, scratch.folder()]);
  const versions = samples.map(({ id, dtype, bytes }) => {
    const form = dtype === "complex64" ? ["torch.uint8", [2, 3, 8]] : [`torch.${dtype}`, [2, 3]];
    return [`version.${id}`, [...form, [...bytes]]];
  });
  expect(JSON.parse(String(printed))).toEqual({
    ...Object.fromEntries(versions),
    [`version.${RESTORED}`]: ["torch.uint8", [2, 3], [1, 2, 3, 4, 5, 6]],
    "op.0.cpu.0": ["torch.bool", [2, 3], [...LANE_BYTES]],
  });
});
