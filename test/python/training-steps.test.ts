import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { afterAll, expect, test } from "vitest";
import { engineLane } from "../../engine/lanes/choose";
import { EngineLanes } from "../../engine/lanes/engine-lanes";
import { recordOnce } from "../conformance/record";
import { lanesOf, summaryText } from "../conformance/summary";
import { tallyTrace } from "../conformance/tally";

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "training-steps-"));
const engine = new EngineLanes({ noGpu: null });

afterAll(async () => {
  await engine.close();
  fs.rmSync(scratch, { recursive: true, force: true });
});

test.each([
  ["mlp.py none", "addmm"],
  ["mlp.py bfloat16", "addmm"],
  ["convnet.py none", "convolution_backward"],
  ["transformer.py none", "_scaled_dot_product_flash_attention_for_cpu_backward"],
  ["transformer.py bfloat16 MATH", "_safe_softmax"],
  ["layers.py", "_transformer_encoder_layer_fwd"],
])("every op of %s agrees with PyTorch on all three lanes", async (command, telling) => {
  const [script, ...args] = command.split(" ");
  const file = path.resolve("test/cases/training", script);
  const folder = await recordOnce(path.join(scratch, command), file, ["cpu", ...args]);
  const lanes = [(await engineLane(engine, "cpu"))!, (await engineLane(engine, "webgpu"))!];
  const tally = await tallyTrace(folder, engine, lanes, /./);
  folder.close();

  const { unexplained, excused, lacking } = tally;
  expect({ ...unexplained, ...excused, ...lacking }, summaryText(tally)).toEqual({});
  expect(lanesOf(tally).sort()).toEqual(["cpu", "reference", "webgpu"]);
  expect(tally.overloads).toHaveProperty([`aten.${telling}.default`]);
});
