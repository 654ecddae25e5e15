/** Endings that no script can bring about on a machine without an accelerator. */
import { afterAll, expect, test } from "vitest";
import { Analysis } from "../../../engine/rules/analysis";
import { crash } from "../../../engine/rules/crash";
import { DeviceTrace, engine } from "../../support/device-trace";
import { scratchFolder } from "../../support/runs";

const scratch = scratchFolder();
const CUDA = "cuda:0";

afterAll(() => engine.close());

test("a late device fault is traced to the line that made the bad index", async () => {
  const script = new DeviceTrace(scratch.fresh());
  const table = script.tensor(CUDA, { dtype: "float32", shape: [3, 1], values: [1, 2, 3] });
  const ids = script.tensor(CUDA, { dtype: "int64", shape: [2], values: [0n, 2n] });
  const shifted = script
    .at(2)
    .op(CUDA, "add.Tensor", [ids, 5], { dtype: "int64", shape: [2], values: [5n, 7n] });
  script.at(3).op(CUDA, "embedding.default", [table, shifted], {
    dtype: "float32",
    shape: [2, 1],
    values: [0, 0],
  });
  const message = "CUDA error: device-side assert triggered";
  const error = { type: "RuntimeError", message, file: "a.py", line: 9 };
  script.folder.record({ t: "deviceFault", op: 1, message });
  script.folder.record({ t: "exception", ...error });
  script.folder.note({ t: "ended", status: "raised", error });

  const [finding] = await crash(new Analysis(script.folder, engine));
  expect(finding).toMatchObject({ severity: "error", line: 2, element: { at: [0], value: "5" } });
  expect(finding.chain.map(({ line }) => line)).toEqual([2, 3, 9]);
});

test.for([
  ["crashed", "SIGKILL", 1],
  ["crashed", "SIGTERM", 0],
  ["cancelled", "SIGKILL", 0],
  ["timeout", "SIGKILL", 0],
] as const)("a run that ends %s by %s has %i crashes", async ([status, type, count]) => {
  const { folder } = new DeviceTrace(scratch.fresh());
  folder.note({ t: "ended", status, error: { type, message: "", file: "a.py", line: 1 } });
  expect(await crash(new Analysis(folder, engine))).toHaveLength(count);
});
