/** Runs many small programs in one snippet and in one Python script, for comparison. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect } from "vitest";
import type { snippetRecorder } from "./snippet";

/** An expression in a snippet, and the same in Python where `inPython` cannot derive it. */
export type Twin = string | [snippet: string, python: string];

const snakeCase = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

function inPython(expression: string): string {
  return expression
    .replace(/\{ ([^{}]*) \}/g, (_, options) => options.replace(/(\w+): /g, "$1="))
    .replace(/\b(?!mT)[a-z][a-z0-9]*[A-Z]\w*/g, snakeCase)
    .replace(/"(b?float\d+)"/g, "torch.$1")
    .replace(/new |\.forward/g, "")
    .replace(/\(\) =>/g, "lambda:");
}

export const snippetOf = (twin: Twin) => (typeof twin === "string" ? twin : twin[0]);
const pythonOf = (twin: Twin) => (typeof twin === "string" ? inPython(twin) : twin[1]);

/** Each prelude defines `run`, from a function of `parameters` to a list of tensors. */
export async function runTwins(
  { record, scratch }: ReturnType<typeof snippetRecorder>,
  twins: Twin[],
  { parameters, snippet, python }: Record<"parameters" | "snippet" | "python", string>,
) {
  const program = scratch.script(
    "twin.py",
    "import json, torch",
    "from torch import nn, optim",
    "import torch.nn.functional as F",
    "true, false, null, Infinity = True, False, None, float('inf')",
    python,
    "def report(f):",
    "    torch.manual_seed(3)",
    "    print(json.dumps([[str(t.dtype)[6:], t.shape, t.flatten().tolist()] for t in run(f)]))",
    ...twins.map((twin) => `report(lambda ${parameters}: ${pythonOf(twin)})`),
  );
  const [theirs, ours] = await Promise.all([
    promisify(execFile)(process.env.TENSOR_SLEUTH_TEST_PYTHON!, [program], { maxBuffer: 2 ** 26 }),
    record([
      "const { nn, optim } = torch; const F = nn.functional;",
      snippet,
      `function report(f) {
        torch.manualSeed(3);
        try { console.log(JSON.stringify(run(f).map((t) => [t.dtype, t.shape, t.flatten().toList()]))); }
        catch (error) { console.log(JSON.stringify(error.message)); }
      }`,
      ...twins.map((twin) => `report((${parameters}) => ${snippetOf(twin)});`),
    ]),
  ]);
  expect(ours.stderr).toBe("");
  const expected = theirs.stdout.trim().split("\n");

  function expectSame(position: number, tolerance: number) {
    const [actual, wanted] = [ours.lines, expected].map((lines) => JSON.parse(lines[position]));
    if (typeof actual === "string") throw new Error(actual);
    const described = (tensors: unknown[][]) => tensors.map((tensor) => tensor.slice(0, 2));
    expect(described(actual)).toEqual(described(wanted));
    wanted.forEach(([, , values]: [string, number[], number[]], i: number) => {
      const errors = values.map(
        (x, at) => Math.abs((actual[i][2][at] ?? NaN) - x) / (1 + Math.abs(x)),
      );
      expect(Math.max(0, ...errors), `tensor ${i}`).toBeLessThanOrEqual(tolerance);
    });
  }
  return { expectSame, trace: ours.trace };
}
