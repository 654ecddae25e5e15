import fs from "node:fs";
import { expect, test } from "vitest";
import { snippetRecorder } from "../support/snippet";

const { record } = snippetRecorder();

test("the founding integer cases give exact results", async () => {
  const source = fs.readFileSync("test/cases/founding/int-width.ts", "utf8");
  const { lines } = await record([source.slice(source.indexOf("const key"))]);
  expect(lines).toEqual([
    "int64 [3,2,6,0,0]",
    "int32 [1,1,4,1,9]",
    "uint32 [[[3]],[[8]]]",
    "bool [true,true,true]",
    "[[2,1],[-1,1]]",
  ]);
});

test("the default integer dtype is that of new tensors, and not of indices", async () => {
  const { lines } = await record([
    'torch.setDefaultIntDtype("int32");',
    "const made = [torch.tensor([1n]), torch.full([1], 1n), torch.arange(3), torch.arange(0, 1, 0.5)];",
    "console.log(...made.map((x) => x.dtype), made[2].argmax().dtype);",
    "console.log(torch.getDefaultIntDtype(), torch.getDefaultDtype());",
    'try { torch.setDefaultDtype("int32"); } catch (error) { console.log(error.message); }',
  ]);
  expect(lines).toEqual([
    "int32 int32 int32 float32 int64",
    "int32 float32",
    "setDefaultDtype takes one of float16, bfloat16, float32, float64, not 'int32'.",
  ]);
});

test("a dropped tensor is computed again under the default dtype of its time", async () => {
  const { lines, events } = await record(
    [
      'torch.setDefaultDtype("float64");',
      "const kept = Array.from({ length: 40 }, () => torch.arange(50000).div(3));",
      'torch.setDefaultDtype("float32");',
      "console.log(kept[5].index([1]).item() === 1 / 3);",
    ],
    { budgetBytes: 4 * 2 ** 20 },
  );
  expect(events.some(({ t }) => t === "restored")).toBe(true);
  expect(lines).toEqual(["true"]);
});

test.each([
  ["torch.cat([a, b], 1)", "tensors[1]: float16 [5, 2] on cpu, from line 2"],
  ["torch.stack([a, c])", "tensors[1]: float32 [4, 3, 2] on gpu, from line 3"],
  ["a.matmul(b)", "other: float16 [5, 2] on cpu, from line 2"],
  ["a.matmul(a)", "input has 2 columns, but other has 3 rows"],
  ["a.matmul(c)", "other: float32 [4, 3, 2] on gpu, from line 3"],
  ['torch.einsum("bij,kj->bik", a, b)', "operands[1]: float16 [5, 2] on cpu, from line 2"],
  ['torch.einsum("bij,bjk->bik", a, a)', '"j" has both sizes 2 and 3'],
  ["torch.cdist(a, b)", "x2: float16 [5, 2] on cpu, from line 2"],
  ["a.isclose(b)", "input: float32 [4, 3, 2] on cpu, from line 1"],
  ["a.outer(b)", "vec2: float16 [5, 2] on cpu, from line 2"],
  ["a.index([b])", "indices[0]: float16 [5, 2] on cpu, from line 2"],
])("%s is refused before any op runs, and says why", async (call, detail) => {
  const { trace, events, stderr } = await record([
    "const a = torch.ones([4, 3, 2]);",
    'const b = torch.ones([5, 2], { dtype: "float16" });',
    'const c = torch.ones([4, 3, 2], { device: "gpu" });',
    `${call};`,
  ]);
  expect(stderr).toContain(detail);
  expect(trace.ops).toHaveLength(4);
  expect(events.filter(({ t }) => t === "raised")).toMatchObject([{ op: 3 }]);
});
