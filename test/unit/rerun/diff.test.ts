import path from "node:path";
import { afterAll, expect, test } from "vitest";
import { EngineLanes } from "../../../engine/lanes/engine-lanes";
import { Alignment } from "../../../engine/rerun/align";
import { diffRuns } from "../../../engine/rerun/diff-runs";
import { renderRunDiff } from "../../../engine/rerun/text";
import { Trace } from "../../../engine/trace/trace";
import type { TraceFolder } from "../../../engine/trace/trace-folder";
import { runCli } from "../../support/cli";
import { snippetRecorder } from "../../support/snippet";

const { record } = snippetRecorder();
const engine = new EngineLanes({ noGpu: { message: "There is no adapter.", remedy: null } });
afterAll(() => engine.close());

const SETUP =
  "torch.manualSeed(1); const x = torch.randn([4, 4]), w = torch.randn([4, 4]), b = torch.randn([4, 4]);";

async function recorded(...lines: string[]): Promise<TraceFolder> {
  const { folder, stderr } = await record(lines);
  expect(stderr).toBe("");
  folder.note({ t: "ended", status: "ok", error: null });
  return folder;
}

async function diffOf(a: string[], b: string[]) {
  return diffRuns(await recorded(...a), await recorded(...b), engine);
}

test("casts, a split op and shifted lines are no difference", async () => {
  const diff = await diffOf(
    [SETUP, "torch.addmm(b, x, w).add(x).tanh();"],
    [SETUP, "", 'x.to("float16").mm(w.to("float16")).to("float32").add(b).add(x).tanh();'],
  );
  expect(diff).toMatchObject({ differs: false, parting: null });
  expect(diff.compared.rounding).toBeGreaterThanOrEqual(2);
  expect(diff.onlyInB.map(({ name }) => name)).toContain("aten.mm.default");
});

test("a fused op is set beside the last of its parts", async () => {
  const { parting } = await diffOf([SETUP, "torch.addmm(b, x, w);"], [SETUP, "x.mm(w).sub(b);"]);
  expect(parting).toMatchObject({
    a: { name: "aten.addmm.default" },
    b: { name: "aten.sub.Tensor" },
  });
});

test("two sound ops that are not the same op part", async () => {
  const { parting } = await diffOf([SETUP, "x.sin().neg();"], [SETUP, "x.cos().neg();"]);
  expect(parting).toMatchObject({ b: { name: "aten.cos.default" }, inputs: "identical" });
});

test("the first op that parts is named with its element, also without values", async () => {
  const script = (limit: number) => `torch.tensor([1, 5, 2]).mul(2).clampMax(${limit}).exp();`;
  const [a, b] = [await recorded(script(9)), await recorded("", script(8))];
  const diff = await diffRuns(a, b, engine);
  expect(diff.parting).toMatchObject({
    a: { line: 1 },
    b: { line: 2 },
    element: { at: [1], a: "9", b: "8", count: 1, total: 3 },
    inputs: "identical",
    arguments: { a: "tensor, 9", b: "tensor, 8" },
  });
  expect(renderRunDiff(diff)).toContain("It gives 9 at [1] in A, and 8 in B");
  expect((await diffRuns(a, b, engine, { rtol: 2, atol: 0 })).differs).toBe(false);

  for (const { bytes } of b.trace.versions.values()) {
    if (bytes) b.note({ t: "dropped", segment: bytes.segment });
  }
  const { parting } = await diffRuns(a, b, engine);
  expect(parting).toMatchObject({ kind: "statistics", a: diff.parting?.a, inputs: "unknown" });
  expect(parting?.message).toContain("maximum is 9 in A, and 8 in B");
});

test("an overflow in the narrower run is a difference", async () => {
  const script = (dtype: string) => `const h = torch.tensor([3, 300]).to("${dtype}"); h.mul(h);`;
  const { parting } = await diffOf([script("float64")], [script("float16")]);
  expect(parting?.element).toMatchObject({ at: [1], a: "90000", b: "inf" });
});

test("another seed shows in the first draw and in the generators", async () => {
  const diff = await diffOf([SETUP], [SETUP.replace("(1)", "(2)")]);
  expect(diff.parting).toMatchObject({ a: { index: 0 }, inputs: "none" });
  expect(diff.generators[0]).toMatchObject({
    a: expect.stringContaining("seed 1"),
    b: expect.stringContaining("seed 2"),
  });
});

test("a loop with a further op in each turn stays in step", () => {
  const looping = (names: string[]) => {
    const trace = new Trace();
    trace.apply({ t: "site", id: 0, file: "a.py", line: 1 });
    for (let index = 0; index < 2000 * names.length; index++) {
      trace.apply({ t: "op", index, name: names[index % names.length], site: 0, args: [] });
    }
    return { trace, source: "" } as TraceFolder;
  };
  const alignment = new Alignment(
    looping(["cast", "mm", "add", "relu"]),
    looping(["cast", "mm", "cast", "add", "relu"]),
  );
  const products = alignment.a.filter(({ name }) => name === "mm");
  const partners = products.map((op) => alignment.partnerOf(op)?.index);
  expect(partners).toEqual(products.map((_, turn) => 5 * turn + 1));
});

test("the command finds no difference between a bundle and itself", async () => {
  const bundle = path.join(__dirname, "..", "..", "fixtures", "cuda-sample.repro.zip");
  const { code, stdout } = await runCli(["diff", bundle, bundle, "--json"]);
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ differs: false, pairCount: 163, onlyInA: [] });
}, 60_000);
