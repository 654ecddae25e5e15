import fs from "node:fs";
import { afterAll, expect, test } from "vitest";
import { EngineLanes } from "../../engine/lanes/engine-lanes";
import { PyTorch } from "../../engine/python/pytorch";
import type { ReplayRequest } from "../../engine/python/replay-server";
import { replayRun } from "../../engine/rerun/replay-run";
import { testPython } from "../support/probe";
import { scratchFolder } from "../support/runs";
import { type Written, WrittenTrace } from "../support/written-trace";

const scratch = scratchFolder();
const python = [{ path: testPython, explicit: true }];
/** It has no guard on the engine's side, so the server's own is what answers. */
const pytorch = new PyTorch(python);
afterAll(() => pytorch.release());

const tensor = { tensor: 0 };

async function ask(name: string, args: ReplayRequest["args"], more: Partial<ReplayRequest> = {}) {
  const layout = { shape: [1], strides: [1], offset: 0 };
  const request: ReplayRequest = {
    t: "replay",
    name,
    args,
    kwargs: {},
    settings: {},
    device: "cpu",
    isForeign: false,
    nudge: null,
    tensors: [{ id: 0, storage: 0, dtype: "float32", device: "cpu", length: 0, ...layout }],
    positions: [0],
    targets: [],
    ...more,
  };
  return (await pytorch.ask(request)).reply;
}

test("a fresh server computes, and runs nothing that could write a file", async () => {
  const marker = scratch.fresh();
  const refused = [
    await ask("aten.from_file.default", [marker, true, 1]),
    await ask("aten.from_file.out", [marker, true, 1], { kwargs: { out: tensor } }),
    await ask("aten.save.default", [tensor, marker]),
    await ask("aten._print.default", ["text"]),
    await ask("aten.neg.default", [tensor], { settings: { default_dtype: "onnx" } }),
    await ask("aten.neg.default", [tensor], { settings: { num_threads: "1025" } }),
  ];
  expect(fs.existsSync(marker)).toBe(false);
  for (const reply of refused) expect(reply).toMatchObject({ type: "PermissionError" });
  for (const name of ["load_library", "prims.neg.default", "aten.neg.default.__class__"]) {
    expect(await ask(name, [marker])).toEqual({ t: "unknown" });
  }
  const named = await ask("aten._to_copy.default", [tensor], { kwargs: { dtype: "onnx" } });
  expect(named).toMatchObject({ t: "failed", type: "ValueError" });

  const gelu = await ask("aten.gelu.default", [tensor], { kwargs: { approximate: "tanh" } });
  expect(gelu.t).toBe("results");
}, 120_000);

test("a replay on PyTorch runs the numeric ops of a trace, and not one that maps a file", async () => {
  const marker = scratch.fresh();
  const written = new WrittenTrace(scratch.fresh());
  const single = (value: number): Written => ({ dtype: "float32", shape: [1], values: [value] });
  written.op("aten.from_file.default", [marker, true, 1], single(0));
  written.op("aten.lgamma.default", [written.tensor(single(2))], single(0));
  const { folder } = written;
  folder.note({ t: "ended", status: "ok", error: null });
  folder.note({ t: "closed" });
  const engine = new EngineLanes({ noGpu: null });
  const { ops } = await replayRun(folder, engine, ["torch:cpu"], python);
  folder.close();
  expect(fs.existsSync(marker)).toBe(false);
  expect(ops.map(({ checks }) => checks["torch:cpu"].verdict)).toEqual(["unchecked", "identical"]);
}, 120_000);
