import { describe, expect, test } from "vitest";
import { opAtLine } from "../../engine/inspect/ops/op-at-line";
import { outlinePage } from "../../engine/inspect/ops/outline-page";
import type { OpFilter, OutlineView } from "../../engine/protocol";
import type { EventOf } from "../../engine/trace/events";
import { TraceFolder } from "../../engine/trace/trace-folder";
import { scratchFolder } from "../support/runs";
import { snippetRecorder } from "../support/snippet";

const { record } = snippetRecorder();
const scratch = scratchFolder();

function pageOf(folder: TraceFolder, view: Partial<OutlineView> = {}) {
  const whole = { filter: {}, unfold: "lines", revealed: null, folds: {}, ...view } as const;
  return outlinePage(folder, whole, 0, 400);
}

/** A row a line: a source line by its number, and the rest by their labels. */
function rowsOf(folder: TraceFolder, view: Partial<OutlineView> = {}) {
  return pageOf(folder, view).rows.map(
    ({ depth, kind, line, label }) => " ".repeat(depth) + (kind === "line" ? line : label),
  );
}

/** A Python run of unfinished ops, each given by its stack's lines from the outermost. */
function written(source: string[]) {
  const script = {
    text: source.join("\n"),
    language: "python" as const,
    name: "a.py",
    folder: null,
  };
  const folder = TraceFolder.create(scratch.fresh(), script, 1);
  folder.close();
  const { trace } = folder;
  const sites = new Map<string, number>();
  function op(name: string, stack: number[], more: Partial<EventOf<"op">> = {}) {
    const [place, ...callers] = stack.toReversed().map((line) => ({ file: "a.py", line }));
    const site = sites.get(String(stack)) ?? sites.size;
    if (site === sites.size) trace.apply({ t: "site", id: site, ...place, callers });
    sites.set(String(stack), site);
    trace.apply({
      t: "op",
      index: trace.ops.length,
      name: `aten.${name}.x`,
      site,
      args: [],
      ...more,
    });
  }
  return { folder, op };
}

const times = (count: number, body: (i: number) => void) =>
  Array.from({ length: count }, (_, i) => body(i));

describe("loops", () => {
  test("nested loops fold one inside the other, and open down to a revealed op", () => {
    const { folder, op } = written(["for e in E:", "  for b in B:", "    a()", "    b()", "  c()"]);
    times(2, () => {
      times(3, () => [op("a", [3]), op("b", [4])]);
      op("c", [5]);
    });
    expect(rowsOf(folder)).toEqual(["2 iterations"]);
    expect(rowsOf(folder, { revealed: 10 })).toEqual([
      "2 iterations",
      " iteration 0",
      " iteration 1",
      "  3 iterations",
      "   iteration 0",
      "   iteration 1",
      "    3",
      "     a",
      "    4",
      "     b",
      "   iteration 2",
      "  5",
      "   c",
    ]);
    expect(pageOf(folder, { revealed: 10 }).revealedRow).toBe(9);
  });

  test("a branch that only some iterations take does not change their count", () => {
    const { folder, op } = written([
      "def step():",
      "  a()",
      "  b()",
      "for i in range(12):",
      "  step()",
      "  if i % 5 == 0:",
      "    log()",
    ]);
    times(12, (i) => [op("a", [5, 2]), op("b", [5, 3]), i % 5 === 0 && op("log", [7])]);
    expect(pageOf(folder).rows).toMatchObject([
      { label: "12 iterations", line: 4, detail: "for i in range(12):" },
    ]);
    const logging = rowsOf(folder, { filter: { text: "log" }, unfold: "matches" });
    expect(logging.filter((row) => row.startsWith(" iteration"))).toEqual([
      " iteration 0",
      " iteration 5",
      " iteration 10",
    ]);
  });

  test("a statement over several lines, or a function called twice, is no loop", () => {
    const { folder, op } = written(["def f():", "  a()", "  b()", "y = g(", "  h())", "f() + f()"]);
    for (const line of [4, 5, 4]) op("g", [line]);
    times(2, () => [op("a", [6, 2]), op("b", [6, 3])]);
    expect(rowsOf(folder, { unfold: "none" })).toEqual(["4", "5", "4", "2", "3", "2", "3"]);
  });

  test("any of 50,000 iterations is a few short lists away, and a page stays small", () => {
    const { folder, op } = written(["for i in range(50_000):", "  a()", "  b()"]);
    times(50_000, () => [op("a", [2]), op("b", [3])]);
    const { rows, rowCount } = pageOf(folder, { revealed: 2 * 31_415 });
    expect(rowCount).toBe(1 + 5 + 100 + 100 + 4);
    expect(rows.filter(({ open }) => open).map(({ label }) => label)).toEqual([
      "50,000 iterations",
      "iterations 30,000–39,999",
      "iterations 31,400–31,499",
      "iteration 31,415",
      "a()",
      "b()",
    ]);
    expect(JSON.stringify(rows).length).toBeLessThan(1_000_000);
    expect(pageOf(folder, { filter: { text: "b" }, unfold: "matches" }).rows).toMatchObject([
      { open: false, summary: { opCount: 50_000 } },
    ]);
  });

  test("the outline grows with the run, and its groups keep their ids", () => {
    const { folder, op } = written(["while True:", "  a()", "  b()"]);
    times(3, () => [op("a", [2]), op("b", [3])]);
    const folds = { [pageOf(folder).rows[0].id]: true };
    op("a", [2]);
    expect(rowsOf(folder, { folds })).toEqual([
      "4 iterations",
      ...times(4, (i) => ` iteration ${i}`),
    ]);
  });
});

test("a backward pass and a library's modules fold", () => {
  const { folder, op } = written(["y = model(x)", "y.backward()"]);
  const library = { file: "torch/nn/modules/linear.py", line: 1, function: "forward" };
  ["net.0", "net.1"].forEach((path, id) =>
    folder.trace.apply({ t: "scope", id, library, module: { path, class: "Linear" } }),
  );
  times(2, (scope) => [op("t", [1], { scope }), op("addmm", [1], { scope })]);
  op("ones_like", [2]);
  times(2, () => op("mm", [1], { backward: { node: "AddmmBackward0", forward: 1 } }));
  expect(rowsOf(folder)).toEqual(["1", " net", "2", " ones_like", "backward pass"]);
  expect(rowsOf(folder, { revealed: 3 }).slice(1, 6)).toEqual([
    " net",
    "  net.0 (Linear)",
    "  net.1 (Linear)",
    "   t",
    "   addmm",
  ]);
});

test("the cursor stays in the selected iteration, and a call's line gives its last op", () => {
  const { folder, op } = written([
    "def f():",
    "  a(); b()",
    "for i in I:",
    "  f()",
    "  c()",
    "# end",
  ]);
  times(3, () => [op("a", [4, 2]), op("b", [4, 2]), op("c", [5])]);
  const at = (line: number, near: number | null) =>
    opAtLine(folder, { file: "a.py", line, near, filter: {} });
  expect([at(4, null), at(5, 4), at(4, 5), at(2, 3), at(6, 3)]).toEqual([1, 5, 4, 3, null]);
});

test("a snippet's views fold, its badges show on groups, and filters combine", async () => {
  const { folder } = await record([
    "let x = torch.full([2, 2], 16).half();",
    "for (let i = 0; i < 3; i++) x = x.mul(x);",
    "x.sub(x).unsqueeze(0).transpose(0, 1);",
    'torch.rand([2]).to("gpu");',
  ]);
  // 16² is 256, and 256² is above float16's 65,504.
  expect(pageOf(folder, { unfold: "none" }).rows.map(({ summary }) => summary?.badges)).toEqual([
    { cast: 1 },
    { infinity: 2 },
    { nan: 1 },
    { draw: 1, transfer: 1 },
  ]);
  expect(rowsOf(folder).slice(3, 8)).toEqual(["2", " 3 iterations", "3", " sub", " 2 views"]);
  const found = (filter: OpFilter) =>
    pageOf(folder, { filter, unfold: "all" }).rows.flatMap((row) =>
      row.kind === "op" ? row.label : [],
    );
  expect(found({ device: "gpu" })).toEqual(["_to_copy"]);
  expect(found({ dtype: "float32" })).toEqual(["full", "_to_copy", "rand", "_to_copy"]);
  expect(found({ text: "MUL", badge: "infinity" })).toEqual(["mul", "mul"]);
  expect(found({ text: "aten.sub" })).toEqual(["sub"]);
  expect(found({ text: "mul", device: "gpu" })).toEqual([]);
});
