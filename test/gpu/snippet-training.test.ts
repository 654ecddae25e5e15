import path from "node:path";
import { expect, test } from "vitest";
import { snippetRecorder } from "../support/snippet";

const { record, recordFile } = snippetRecorder({ gpu: true });

test("bf16-loss takes its training step on webgpu", async () => {
  const { exit, stderr, trace } = await recordFile(
    path.join(__dirname, "../cases/founding/bf16-loss.ts"),
  );
  expect({ code: exit.code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(trace.ops.find(({ name }) => name === "aten.mse_loss_backward.default")?.lane).toBe(
    "webgpu",
  );
});

test("a gradient passes through dropout's mask, and back to its leaf's dtype and device", async () => {
  const { lines, stderr } = await record([
    "const w = torch.ones([12], { requiresGrad: true });",
    'const y = torch.nn.functional.dropout(w.to("gpu", "float16"), 0.5); y.sum().backward();',
    "show(y); show(w.grad); console.log(w.grad.dtype, w.grad.device);",
  ]);
  expect(stderr).toBe("");
  expect(new Set(JSON.parse(lines[0]))).toEqual(new Set([0, 2]));
  expect(lines.slice(1)).toEqual([lines[0], "float32 cpu"]);
});
