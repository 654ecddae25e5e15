/** Real results of PyTorch 2.11 on an NVIDIA H200, recorded from test/fixtures/cuda-sample.py. */
import path from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { unpackBundle } from "../../../engine/bundle/open";
import { Context } from "../../../engine/inspect/context";
import { diffAnswers } from "../../../engine/inspect/diff/answers";
import { errorCourse } from "../../../engine/inspect/diff/error-course";
import { laneSource } from "../../../engine/inspect/diff/sources";
import { laneFor } from "../../../engine/lanes/choose";
import { EngineLanes } from "../../../engine/lanes/engine-lanes";
import { RECORDED } from "../../../engine/protocol";
import { checkOp } from "../../../engine/replay/check-op";
import { unchecked } from "../../../engine/replay/unchecked";
import { buildReport, reportOp } from "../../../engine/report/report";
import { renderReport } from "../../../engine/report/text";
import { TraceFolder } from "../../../engine/trace/trace-folder";
import { scratchFolder } from "../../support/runs";

const bundle = path.join(__dirname, "..", "..", "fixtures", "cuda-sample.repro.zip");
const scratch = scratchFolder();
const engine = new EngineLanes({ noGpu: { message: "No GPU is needed.", remedy: null } });
let folder: TraceFolder;

beforeAll(async () => {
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
  const context = new Context(engine, folder);
  const request = { trace: folder.path, index: convolutions()[0].index };
  const { initial, outputs } = await diffAnswers.diffChoices(context, request);
  expect(initial).toEqual({ a: "torch:cpu", b: RECORDED });
  const [{ sides, reference }] = outputs;
  const [a, b] = [initial.a, initial.b].map((id) => sides.find(({ side }) => side === id)!.tensor);
  const comparison = await diffAnswers.compare(context, { a, b, reference: reference! });
  expect(comparison).toMatchObject({ nearness: { nearer: "a" } });
  expect(await laneFor(folder, engine, "torch:cpu")).toBeNull();
});

test("the first divergence is the TF32 convolution, and is laid at the recorded run's door", () => {
  const { firstDivergence, tracks } = errorCourse(folder.trace, 400, "ulps");
  const { index } = convolutions()[0];
  expect(firstDivergence).toBe(index);
  expect(tracks.find(({ side }) => side === RECORDED)?.diverged).toEqual([index]);
  expect(tracks.find(({ side }) => side === "torch:cpu")?.diverged).toEqual([]);
});

test("an op that was passed over is checked on demand, on the lanes that need no Python", async () => {
  const location = scratch.fresh();
  const opened = await unpackBundle(bundle, location);
  const { index } = convolutions()[0];
  for (const { id: lane } of opened.trace.lanes) {
    opened.note({ t: "check", op: index, lane, check: unchecked("sampled out") });
  }
  const context = new Context(engine, opened);
  const { checked, remarks } = await diffAnswers.checkNow(context, { trace: location, index });
  opened.close();
  expect(checked).toEqual(["reference"]);
  expect(remarks).toContainEqual(expect.stringMatching(/torch:cpu lane .* is not available here/));

  const reopened = TraceFolder.open(location);
  expect(reportOp(reopened.trace, reopened.trace.op(index)).checks).toMatchObject({
    reference: { verdict: "diverged", off: "recorded" },
    "torch:cpu": { verdict: "unchecked", reason: "sampled out" },
  });
  reopened.close();
});

test("a lane's result that was not kept is computed once for all who ask", async () => {
  const context = new Context(engine, folder);
  const run = vi.spyOn(engine.cpu, "run");
  const tensor = { kind: "lane", op: convolutions()[1].index, output: 0, lane: "cpu" } as const;
  await Promise.all([laneSource(context, tensor), laneSource(context, tensor)]);
  expect(run).toHaveBeenCalledTimes(1);
  run.mockRestore();
});
