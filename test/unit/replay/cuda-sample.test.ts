/** Real results of PyTorch 2.11 on an NVIDIA H200, recorded from test/fixtures/cuda-sample.py. */
import path from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { unpackBundle } from "../../../engine/bundle/open";
import { diffOp } from "../../../engine/inspect/diff";
import { laneFor } from "../../../engine/lanes/choose";
import { EngineLanes } from "../../../engine/lanes/engine-lanes";
import { RECORDED } from "../../../engine/protocol";
import { checkOp } from "../../../engine/replay/check-op";
import { buildReport } from "../../../engine/report/report";
import { renderReport } from "../../../engine/report/text";
import type { TraceFolder } from "../../../engine/trace/trace-folder";
import { scratchFolder } from "../../support/runs";

const scratch = scratchFolder();
const engine = new EngineLanes({ noGpu: { message: "No GPU is needed.", remedy: null } });
let folder: TraceFolder;

beforeAll(async () => {
  const bundle = path.join(__dirname, "..", "..", "fixtures", "cuda-sample.repro.zip");
  folder = await unpackBundle(bundle, scratch.fresh());
});
afterAll(() => folder.close());

const convolutions = () =>
  folder.trace.ops.filter(({ name }) => name === "aten.convolution.default");

test("of CUDA's results, only the TF32 convolution diverges on the engine's lanes", async () => {
  const diverged = [];
  const checked = new Set<string>();
  for (const op of folder.trace.ops) {
    const { check } = (await checkOp(folder, engine, [engine.cpu], op)).lanes.get("cpu")!;
    if (check.verdict === "diverged") diverged.push([op.index, check.off, check.nearer]);
    if (check.verdict === "unchecked") expect(["random", "uninitialized"]).toContain(check.reason);
    else checked.add(op.name);
  }
  const settings = convolutions().map((op) => op.settings["cudnn.allow_tf32"]);
  expect(settings).toEqual(["true", "false"]);
  expect(diverged).toEqual([[convolutions()[0].index, "recorded", "lane"]]);
  expect([...checked].join()).toMatch(/attention_backward/);
});

test("its report names the CPU as nearer", () => {
  expect(renderReport(buildReport(folder.trace))).toMatch(
    /Line 10: aten.convolution.default differs .* cuda:0 and torch:cpu: torch:cpu is nearer/,
  );
});

test("its diff comes from the bundle, with no PyTorch to start", async () => {
  const request = { index: convolutions()[0].index, output: 0, a: "torch:cpu", b: RECORDED };
  expect(await diffOp(folder, engine, request)).toMatchObject({ nearer: "a" });
  expect(await laneFor(folder, engine, "torch:cpu")).toBeNull();
});
