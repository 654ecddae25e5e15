import fs from "node:fs";
import path from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { Context } from "../../engine/inspect/context";
import { EngineLanes } from "../../engine/lanes/engine-lanes";
import type { Finding } from "../../engine/protocol";
import { reductionAnswers } from "../../engine/reduce/answers";
import { reduceRun } from "../../engine/reduce/reduce";
import { runScript } from "../../engine/run/run";
import { TraceFolder } from "../../engine/trace/trace-folder";
import { valuesOf } from "../../kernels/elements";
import { runRequest, scratchFolder } from "../support/runs";
import { IMPORT } from "../support/snippet";
import { WrittenTrace } from "../support/written-trace";

const scratch = scratchFolder();
const lanes = new EngineLanes({ noGpu: { message: "No GPU is needed.", remedy: null } });
const folders: TraceFolder[] = [];
afterAll(() => folders.forEach((folder) => folder.close()));

/** The import shares the first line, so that `lines[0]` is line 1. */
async function run([first, ...rest]: string[]): Promise<TraceFolder> {
  const file = scratch.script("snippet.ts", `${IMPORT} ${first}`, ...rest);
  const request = runRequest(file, scratch.fresh(), { lanes: ["reference"] });
  const folder = TraceFolder.create(request.trace, request.script, request.budgetBytes);
  folders.push(folder);
  const { signal } = new AbortController();
  await runScript({ request, folder, lanes, signal, onOutput() {}, onScriptProcess() {} });
  return folder;
}

function reduce(folder: TraceFolder, signal?: AbortSignal) {
  return reduceRun(folder, lanes, { into: scratch.fresh(), seconds: 100, signal });
}

async function reduced(lines: string[], rule: string, line: number) {
  const original = await run(lines);
  expect(original.trace.findings[0]).toMatchObject({ rule, line });
  const outcome = await reduce(original);
  if (outcome.kind === "kept") throw new Error(outcome.why);
  const { folder } = outcome;
  folders.push(folder);
  const { trace } = folder;
  expect(trace.closed).toBe(true);
  expect(trace.findings[0]).toMatchObject({ rule, line });
  expect(trace.findings[0].severity).not.toBe("note");
  const names = trace.ops.map(({ name }) => name.split(".")[1]);
  const values = (value: Parameters<TraceFolder["read"]>[0]) => [...valuesOf(folder.read(value))];
  return { trace, names, values };
}

describe("what is cut", () => {
  test("a product keeps the row, the column and the terms that overflow", async () => {
    // Only [1, 2] passes 65,504: 200 * 200 + 200 * 210 = 82,000, and neither term does alone.
    const { trace, names, values } = await reduced(
      [
        "const a = torch.tensor([[1, 1, 1, 1], [1, 1, 200, 200], [2, 2, 2, 2]]).half();",
        "const b = torch.tensor([[1, 1, 1], [1, 1, 1], [1, 1, 200], [1, 1, 210]]).half();",
        "const scores = a.mm(b);",
        "console.log(scores.softmax(-1).sum().item());",
      ],
      "overflow",
      3,
    );
    expect(names).toEqual(["mm"]);
    const [left, right] = trace.ops[0].inputs;
    expect([left.dtype, left.shape, right.shape]).toEqual(["float16", [1, 2], [2, 1]]);
    expect([values(left), values(right)]).toEqual([
      [200, 200],
      [200, 210],
    ]);
    expect(values(trace.ops[0].results[0])).toEqual([Infinity]);
  });

  test("a literal keeps the order of its strides, and its device", async () => {
    const { trace, values } = await reduced(
      [
        "const x = torch.tensor([[1, 2], [3, 40000], [5, 40000]], { dtype: 'float16', device: 'gpu' });",
        "console.log(x.t().sum(1).toList());",
      ],
      "overflow",
      2,
    );
    const [input] = trace.ops[0].inputs;
    expect([input.device, input.shape, values(input)]).toEqual(["gpu", [1, 2], [40000, 40000]]);
    expect(input.strides).toEqual([1, 1]);
  });

  test("a derivative's fault keeps its forward op", async () => {
    const { trace, names } = await reduced(
      [
        "const x = torch.tensor([4, 0, 9], { requiresGrad: true });",
        "x.mul(x).sqrt().sum().backward();",
        "console.log(x.grad.toList());",
      ],
      "nan-origin",
      2,
    );
    expect(names[0]).toBe("sqrt");
    expect(names.length).toBeLessThanOrEqual(3);
    expect(trace.ops.at(-1)?.backward?.forward).toBe(0);
    expect(trace.ops[0].inputs[0].shape).toEqual([1]);
  });

  test("both sides of a failed comparison are still computed", async () => {
    const { trace, names } = await reduced(
      [
        "const bias = torch.tensor([-7.2227]).half();",
        "const left = torch.tensor([[0.7109, -4.8516], [-0.6484, 2.6719]]).half();",
        "const right = torch.tensor([[-3.6816, -7.9023], [1.0547, 4.1719]]).half();",
        "const fused = torch.addmm(bias, left, right);",
        "const split = left.mm(right).add(bias);",
        "torch.testing.assertClose(split, fused, { rtol: 0, atol: 0 });",
      ],
      "path-divergence",
      5,
    );
    expect(names).toEqual(["addmm", "mm", "add"]);
    expect(trace.comparisons).toMatchObject([{ passed: false, actual: { shape: [1, 1] } }]);
  });

  test("unwritten memory stays unwritten, and the size of `empty` follows its slice", async () => {
    const { trace, names } = await reduced(
      [
        "const x = torch.ones([6, 40]).mul(2);",
        "const bias = torch.empty([40]);",
        "console.log(x.add(bias).sum().item());",
      ],
      "uninitialized",
      2,
    );
    expect(names).toEqual(["empty", "add"]);
    expect(trace.ops[0].args[0]).toEqual([1]);
    expect(trace.ops[0].results[0].version?.region).toBeNull();
  });

  test("an error is raised again, on the shapes that its message quotes", async () => {
    const { trace, names } = await reduced(
      [
        "const x = torch.ones([4, 3]).mul(2).add(1);",
        "const w = torch.ones([5, 2]).neg();",
        "x.mm(w);",
      ],
      "shape-mismatch",
      3,
    );
    expect(names).toEqual(["mm"]);
    expect(trace.ending).toMatchObject({ status: "raised", error: { op: 0, line: 3 } });
    expect(trace.ops[0].inputs.map(({ shape }) => shape.join())).toEqual(["4,3", "5,2"]);
  });
});

describe("what is kept", () => {
  /** A trace that claims a finding at an op with this name, which turned 2 into infinity. */
  function claimed(name: string, rule = "overflow"): TraceFolder {
    const written = new WrittenTrace(scratch.fresh());
    folders.push(written.folder);
    const two = written.tensor({ dtype: "float16", shape: [1], values: [2] });
    written.op(name, [two], { dtype: "float16", shape: [1], values: [Infinity] });
    const place = { file: "a.py", line: 1, op: 0, chain: [] };
    const texts = { message: "float16 overflow. It became inf.", fix: "" };
    const finding = { rule, severity: "warning", ...place, ...texts } satisfies Finding;
    written.folder.note({ t: "ended", status: "ok", error: null });
    written.folder.note({ t: "finding", finding });
    return written.folder;
  }

  test.each([
    ["a result that the op does not give again", "aten.exp.default", "overflow", /not come back/],
    ["an op that reads a file", "aten.from_file.default", "overflow", /does not have this op/],
    ["memory growth", "aten.exp.default", "memory-growth", /Memory growth/],
    ["random state", "aten.exp.default", "rng-reused", /generators/],
  ])("%s", async (_, name, rule, why) => {
    const outcome = await reduce(claimed(name, rule));
    expect(outcome).toEqual({ kind: "kept", why: expect.stringMatching(why) });
  });

  test("a finding whose inputs were dropped", async () => {
    const folder = claimed("aten.exp.default");
    folder.note({ t: "dropped", segment: folder.trace.version(0).bytes!.segment });
    expect(await reduce(folder)).toMatchObject({
      why: expect.stringMatching(/not hold the inputs/),
    });
  });

  test("a search that is stopped at once, which leaves no files", async () => {
    const into = path.join(scratch.folder(), "reduced");
    const options = { into, seconds: 100, signal: AbortSignal.abort() };
    const outcome = await reduceRun(claimed("aten.exp.default"), lanes, options);
    expect(outcome).toMatchObject({ why: expect.stringMatching(/time allowed/) });
    expect(fs.readdirSync(path.dirname(into))).toEqual([]);
  });
});

test("a reduced run whose fault no script can show keeps its snippet", async () => {
  const original = await run([
    "const unused = torch.ones([3]).add(1);",
    "const bias = torch.empty([4]);",
    "console.log(torch.ones([4]).add(bias), unused);",
  ]);
  const into = scratch.fresh();
  const answer = await reductionAnswers.reduce(new Context(lanes, original), {
    trace: original.path,
    into,
    seconds: 100,
  });
  expect(answer.kind).toBe("reduced");
  const folder = TraceFolder.open(into);
  folders.push(folder);
  expect(folder.trace.findings[0].rule).toBe("uninitialized");
  expect(folder.source).toBe(original.source);
});
