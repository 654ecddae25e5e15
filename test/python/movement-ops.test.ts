import path from "node:path";
import { expect, test } from "vitest";
import { engineLane } from "../../engine/lanes/choose";
import { EngineLanes } from "../../engine/lanes/engine-lanes";
import { recordOnce } from "../conformance/record";
import { tallyTrace } from "../conformance/tally";
import { scratchFolder } from "../support/runs";

const scratch = scratchFolder();

test("indexing, reductions and views agree with PyTorch beyond OpInfo's samples", async () => {
  const folder = await recordOnce(scratch.fresh(), path.resolve("test/python/movement-ops.py"), []);
  const engine = new EngineLanes({ noGpu: null });
  const tally = await tallyTrace(folder, engine, [(await engineLane(engine, "cpu"))!], /./);
  await engine.close();
  expect(tally.examples).toEqual({});
  expect(tally.excused).toEqual({});
  expect(tally.lacking).toEqual({});
  expect(tally.overloads["aten.index.Tensor"]).toBe(8);
  for (const name of ["to.dtype", "reshape.default", "flatten.using_ints", "dropout.default"]) {
    expect(tally.overloads[`aten.${name}`], name).toBeGreaterThan(1);
  }
});
