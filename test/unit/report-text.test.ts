import { expect, test } from "vitest";
import type { Report, ReportOp } from "../../engine/protocol";
import { renderOutput, renderReport } from "../../engine/report/text";

function op(index: number, line: number): ReportOp {
  const outputs = [{ dtype: "float16", shape: [2, 3], device: "gpu" }];
  const checks = { webgpu: { verdict: "identical" as const } };
  return { index, name: "aten.mm.default", file: "a.ts", line, outputs, checks };
}

const report: Report = {
  format: 1,
  file: "a.ts",
  status: "ok",
  stdout: "",
  stderr: "",
  error: null,
  lanes: [{ id: "webgpu", hardware: "llvmpipe", software: true }],
  standIn: null,
  truncated: false,
  opCount: 3,
  ops: [
    op(0, 4),
    op(1, 4),
    { ...op(2, 5), checks: { webgpu: { verdict: "unchecked", reason: "random" } } },
  ],
  findings: [],
  differences: [],
  rulesApplied: true,
  coverage: [
    {
      lane: "webgpu",
      identical: 2,
      rounding: 0,
      diverged: 0,
      unchecked: 1,
      repeats: 0,
      reasons: { random: 1 },
    },
  ],
  notices: [],
  droppedTensors: 0,
  environment: {},
};

test("a clean report says what was not checked, labels software and folds a loop", () => {
  const text = renderReport(report);
  expect(text).toContain("No problems found.\n  Not checked on webgpu: 1 op (random: 1).");
  expect(text).toMatch(/webgpu +llvmpipe \(software\) +2 identical, 1 unchecked/);
  expect(text).toMatch(/4 +mm x2 +float16\[2, 3\] gpu +identical\n +5 +mm .*unchecked \(random\)/);
});

test("a long run is cut to a screen or so, and keeps the op of a finding", () => {
  const ops = Array.from({ length: 500 }, (_, i) => op(i, i + 1));
  const place = { file: "a.ts", line: 251, op: 250 };
  const finding = { ...place, rule: "overflow", message: "Too big.", fix: "Widen.", chain: [] };
  const text = renderReport({ ...report, ops, findings: [{ ...finding, severity: "warning" }] });
  expect(text).toContain("Line 251: Too big. [warning: overflow]\n  Fix: Widen.");
  expect(text).not.toContain("No problems found");
  const shown = text.match(/^ +\d+ +mm /gm)!;
  const hidden = [...text.matchAll(/(\d+) ops more/g)].map(([, count]) => Number(count));
  expect(shown.map(Number.parseFloat)).toEqual(expect.arrayContaining([1, 251, 500]));
  expect(shown.length).toBeLessThan(45);
  expect(shown.length + hidden[0] + hidden[1]).toBe(500);
});

test("users' text cannot drive the terminal or forge a line of the report", () => {
  const message = "\u001b[2J\u009b1m\r\u202e\nForged";
  const error = { type: "Error", message, file: message, line: 1 };
  const hostile = { ...report, error, stdout: message, ops: [{ ...op(0, 1), name: message }] };
  const text = renderOutput(hostile) + renderReport(hostile);
  expect(text.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(text).toContain(String.raw`\u001b[2J`);
  expect(text).not.toMatch(/^Forged/m);
});

test("a run that was cut short before the rules ran does not pass for a clean one", () => {
  const text = renderReport({ ...report, rulesApplied: false });
  expect(text).toContain("Checking did not finish.");
  expect(text).not.toContain("No problems found");
});

test("a run whose results differ does not pass for a clean one, though no rule fired", () => {
  const differences = [{ op: 0, file: "a.ts", line: 4, message: "`mm` raises on torch:cuda" }];
  const text = renderReport({ ...report, differences });
  expect(text).toContain("results differ.\n  - Line 4: `mm` raises on torch:cuda");
  expect(text).not.toContain("No problems found");
});

const found = { file: "a.ts", line: 4, op: 0, rule: "overflow", message: "Too big.", chain: [] };

test("a finding shows its element, its iterations and what it explains", () => {
  const finding = {
    ...found,
    severity: "warning" as const,
    fix: "Widen.",
    element: { at: [2, 17], dtype: "float16", value: "inf", expected: "168100", inputs: ["410"] },
    repeats: { firstIteration: 3, count: 1200 },
    consequences: [{ rule: "nan-origin", file: "m.ts", line: 9, op: 2, message: "NaN." }],
  };
  expect(renderReport({ ...report, findings: [finding] })).toContain(
    [
      "  Element [2, 17] is inf (float16) in place of 168100, from 410.",
      "  In 1,200 iterations, first in iteration 3 (counted from 0).",
      "  It also explains:",
      "  - m.ts, line 9: NaN. [nan-origin]",
      "  Fix: Widen.",
    ].join("\n"),
  );
});

test("notes alone are no alarm, and a silenced finding does not pass for none", () => {
  const note = { ...found, severity: "note" as const, fix: "None is needed." };
  expect(renderReport({ ...report, findings: [note] })).toContain(
    "No problems found, only 1 note.",
  );
  const text = renderReport({ ...report, silenced: [found, found, { ...found, file: "m.ts" }] });
  expect(text).toContain("Silenced: overflow on line 4, overflow on line 4 of m.ts.");
  expect(text).toContain("No other problems found.");
});
