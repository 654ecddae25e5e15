import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { afterAll, expect, it } from "vitest";
import { EngineLanes } from "../../engine/lanes/engine-lanes";
import { recordOnce } from "../conformance/record";
import { passes, summaryText } from "../conformance/summary";
import { tallyTrace } from "../conformance/tally";

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "ops-elementwise-"));
afterAll(() => fs.rmSync(scratch, { recursive: true, force: true }));

it("agrees with PyTorch on extreme values, foreach ops and fused optimizers", async () => {
  const script = path.resolve("test/conformance/elementwise.py");
  const folder = await recordOnce(path.join(scratch, "trace"), script, []);
  const engine = new EngineLanes({ noGpu: null });
  const tally = await tallyTrace(folder, engine, [engine.cpu], /./);

  expect(passes(tally), summaryText(tally)).toBe(true);
  expect(Object.keys(tally.lacking).filter((name) => /_foreach_|_fused_|_amp_/.test(name))).toEqual(
    [],
  );
  expect(Object.keys(tally.overloads)).toEqual(
    expect.arrayContaining([
      "aten._foreach_addcdiv_.Tensor",
      "aten._foreach_norm.Scalar",
      "aten._fused_adam_.default",
      "aten._fused_adamw_.tensor_lr",
      "aten._fused_sgd_.default",
      "aten._amp_foreach_non_finite_check_and_unscale_.default",
      "aten._amp_update_scale_.default",
    ]),
  );
});
