import { expect, test } from "vitest";
import { caseRunner } from "../support/cases";
import { scratchFolder } from "../support/runs";

const scratch = scratchFolder();
const run = caseRunner();
const budgetBytes = 2 ** 19;

function python(rows: number, first: number, steps: number, ending = "; h = h.clone()"): string {
  return scratch.script(
    "late.py",
    "import torch",
    `for step in range(${steps}):`,
    `    h = torch.full((${rows}, 64), 2.0, dtype=torch.float16)`,
    `    h[2, 17] = 410 if step == ${first} else 2${ending}`,
    "    energy = h.pow(2)",
    "    scale = energy.mean(-1, keepdim=True).rsqrt()",
    "    out = h * scale",
    "    print(out.amax(-1).min().item())",
  );
}

function snippet(rows: number, first: number, steps: number): string {
  return scratch.script(
    "late.ts",
    'import * as torch from "tensor-sleuth";',
    `for (let step = 0; step < ${steps}; step++) {`,
    `  const h = torch.full([${rows}, 64], 2, { dtype: "float16" });`,
    `  h.index([2, 17]).fill_(step === ${first} ? 410 : 2);`,
    "  const energy = h.pow(2);",
    "  const scale = energy.mean(-1, { keepdim: true }).rsqrt();",
    "  const out = h.mul(scale);",
    "  console.log(out.amax(-1).min().item());",
    "}",
  );
}

// The probe keeps only a summary of a tensor above a sixteenth of the budget, which 320 rows are.
test.each([
  ["Python, small tensors", python, 128],
  ["Python, summarised tensors", python, 320],
  ["TypeScript", snippet, 320],
])("finds an overflow after ten budgets' worth of tensors: %s", async (_, script, rows) => {
  const bytesPerStep = 3 * rows * 64 * 2;
  const first = Math.ceil((10 * budgetBytes) / bytesPerStep);
  // Two more budgets' worth follow, which would push it out of a plain rolling window.
  const file = script(rows, first, Math.ceil(1.2 * first));
  const { status, findings } = await run(file, { budgetBytes, lanes: ["reference"] });
  expect(status).toBe("ok");
  expect(findings).toMatchObject([
    {
      rule: "overflow",
      line: 5,
      element: { at: [2, 17], value: "inf", expected: String(410 ** 2), inputs: ["410", "2"] },
      repeats: { firstIteration: first, count: 1 },
    },
  ]);
  expect(new Set(findings[0].chain.map(({ line }) => line))).toEqual(new Set([5, 6, 7, 8]));
  expect(findings[0].message).toContain("`rsqrt` on line 6 turned that into 0");
});

test("finds a hidden overflow whose operand was too large to keep, and claims no figure", async () => {
  const file = python(320, 44, 52, "");
  const { findings } = await run(file, { budgetBytes, lanes: ["reference"] });
  expect(findings).toMatchObject([{ rule: "overflow", line: 5 }]);
  expect(findings[0].element).toEqual({ at: [2, 17], dtype: "float16", value: "inf" });
  expect(findings[0].message).not.toContain("in place of");
});
