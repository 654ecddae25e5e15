import { expect, test } from "vitest";
import { castHistory, runConversions } from "../../engine/inspect/devices/conversion-lists";
import { deviceViews } from "../../engine/inspect/devices/devices";
import { lossOf, tallyLoss } from "../../engine/inspect/devices/loss";
import { memorySamples } from "../../engine/inspect/devices/memory";
import type { ConversionRow } from "../../engine/protocol";
import { Trace } from "../../engine/trace/trace";
import { lossText } from "../../webview/devices/loss-text";
import { axisTop } from "../../webview/devices/memory-scale";
import { snippetRecorder } from "../support/snippet";

const { record } = snippetRecorder();

const brief = ({ line, from, to, reason }: ConversionRow) =>
  `${line}: ${from.dtype} ${from.device} > ${to.dtype} ${to.device}, ${reason}`;

test("a loss tells rounding, overflow and flushing apart", () => {
  const before = [1, 2049, 70_000, 1e-9, NaN, Infinity];
  const after = [1, 2048, Infinity, 0, NaN, Infinity];
  expect(tallyLoss(before, after, "float16")).toEqual({
    elements: 6,
    changed: 3,
    largestError: 1,
    overflowed: 1,
    flushed: 1,
  });
});

test("an integer dtype cuts fractions off, and overflows on NaN and beyond its range", () => {
  expect(tallyLoss([255.75, -0.5, 256, NaN, 3], [255, 0, 0, 0, 3], "uint8")).toEqual({
    elements: 5,
    changed: 4,
    largestError: 0.75,
    overflowed: 2,
    flushed: 0,
  });
});

test("64-bit integers are compared exactly", () => {
  const loss = tallyLoss([2n ** 60n + 1n, 2n ** 60n], [2 ** 60, 2 ** 60], "float64");
  expect(loss).toMatchObject({ changed: 1, largestError: 1 });
});

test("a history has the conversions that the tensor came through, and no others", async () => {
  const { folder, trace } = await record([
    'const ids = torch.tensor([2 ** 24 + 1, 0], { dtype: "int64" });',
    "const x = torch.ones([2]).mul(ids);",
    "x.double();",
    "const row = x.indexSelect(0, ids.clamp(0, 1)).unsqueeze(0);",
    'const y = torch.autocast({ dtype: "bfloat16" }, () => row.mm(torch.ones([2, 2])));',
    'y.to("gpu");',
  ]);
  const value = trace.ops.at(-1)!.results[0].id;
  const { rows } = castHistory(folder, value, 10);
  expect(rows.map(brief)).toEqual([
    "2: int64 cpu > float32 cpu, promoted",
    "5: float32 cpu > bfloat16 cpu, autocast",
    "6: bfloat16 cpu > bfloat16 gpu, asked for",
  ]);
  // float32 has 24 bits, and both 1 and 2^24 fit bfloat16.
  expect(rows.map((row) => lossText(lossOf(folder, row, true)))).toEqual([
    "1 of 2 elements changed, largest error 1.",
    "Nothing lost.",
    "Nothing lost.",
  ]);
  expect(castHistory(folder, value, 1)).toMatchObject({ rows: [{ line: 6, bytes: 4 }], total: 3 });
});

test("a line in a loop is one row, whose loss covers all its casts or the last", async () => {
  const { folder } = await record([
    "const out = torch.zeros([2], { dtype: 'float16' });",
    "for (const big of [70000, 2049, 1]) out.copy_(torch.tensor([big, 0.5]));",
    "torch.tensor([2049], { dtype: 'int32' }).eq(out);",
  ]);
  const { rows } = runConversions(folder, 10);
  expect(rows.map(brief)).toEqual([
    "2: float32 cpu > float16 cpu, asked for",
    "3: int32 cpu > float16 cpu, promoted",
  ]);
  expect(rows[0]).toMatchObject({ count: 3, bytes: 24 });
  expect(lossText(lossOf(folder, rows[0], true))).toBe(
    "2 of 6 elements changed, 1 overflowed, largest other error 1.",
  );
  expect(lossOf(folder, rows[0], false).changed).toBe(0);
  expect(lossOf(folder, rows[1], false).changed).toBe(1);
});

test("a snippet's tensor counts from its first use to its last, and a view adds nothing", async () => {
  const { trace } = await record([
    "const a = torch.ones([100]);",
    "const b = a.view([10, 10]).double();",
    "b.sum();",
  ]);
  const [cpu] = deviceViews(trace);
  expect(cpu.memory.map(({ bytes }) => bytes)).toEqual([400, 400, 1200, 808]);
  expect(cpu.dtypes).toEqual([
    { dtype: "float64", count: 2 },
    { dtype: "float32", count: 1 },
  ]);
});

test("a peak of one op survives in a long run's samples", () => {
  const trace = new Trace();
  trace.apply({ t: "site", id: 0, file: "a.py", line: 1 });
  trace.apply({ t: "storage", id: 0, device: "cpu", bytes: 8, op: 0 });
  trace.apply({ t: "storage", id: 1, device: "cuda:0", bytes: 5000, op: 0 });
  for (let index = 0; index < 3000; index++) {
    trace.apply({ t: "op", index, name: "aten.add.Tensor", site: 0, args: [] });
    if (index !== 1234) continue;
    trace.apply({ t: "storage", id: 2, device: "cpu", bytes: 1000, op: index });
    trace.apply({ t: "freed", storages: [2] });
  }
  const samples = memorySamples(trace, trace.storages.changes, "cpu");
  expect(samples).toHaveLength(300);
  expect(samples.filter(({ bytes }) => bytes !== 8)).toMatchObject([{ op: 1234, bytes: 1008 }]);
});

test("a CUDA device has its own hardware and its capability", () => {
  const trace = new Trace();
  const devices = "cpu, cuda:0 (NVIDIA H100), cuda:1 (Card(R), rev. 2)";
  trace.apply({ t: "environment", entries: { devices, capability: "9.0" } });
  trace.apply({ t: "site", id: 0, file: "a.py", line: 1 });
  const layout = { dtype: "float32", shape: [], strides: [], offset: 0, version: null };
  for (const id of [0, 1]) trace.apply({ t: "value", id, device: `cuda:${id}`, ...layout });
  trace.apply({ t: "op", index: 0, name: "x", site: 0, args: [{ tensor: 0 }, { tensor: 1 }] });
  expect(deviceViews(trace)).toMatchObject([
    { hardware: "NVIDIA H100", facts: [{ label: "capability", text: "9.0" }] },
    { hardware: "Card(R), rev. 2" },
  ]);
});

test("the memory axis ends on a round figure", () => {
  expect([0, 700, 1024, 1025].map(axisTop)).toEqual([2, 768, 1024, 1536]);
});
