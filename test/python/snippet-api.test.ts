import { execFileSync } from "node:child_process";
import { beforeAll, describe, expect, test } from "vitest";
import { opTable } from "../../engine/ops/table";
import * as creation from "../../engine/snippet/api/creation";
import * as conversions from "../../engine/snippet/api/conversions";
import * as inspection from "../../engine/snippet/api/inspection";
import * as ops from "../../engine/snippet/api/ops";
import * as methods from "../../engine/snippet/api/ops/methods";
import * as unbound from "../../engine/snippet/api/ops/unbound";
import { snippetRecorder } from "../support/snippet";
import { cases, operands } from "./snippet-api-cases";

const { record, scratch } = snippetRecorder();

/** The porting rules, backwards. */
function toPython(code: string): string {
  return code
    .replace(/\{ (.*?) \}/g, (_, options) => options.replace(/(\w+): /g, "$1="))
    .replace(/"(b?float\d+|int\d+|bool)"/g, "torch.$1")
    .replace(/(?<=[a-z])[A-Z](?=[a-z])/g, (letter) => `_${letter.toLowerCase()}`)
    .replace(/(?<=\d)n\b/g, "");
}

const SNIPPET_PRELUDE = `
function described(result) {
  if (Array.isArray(result)) return Array.from(result, described);
  if (!(result instanceof torch.Tensor)) return Number(result);
  const { dtype, shape } = result;
  const strides = result.stride().filter((_, dim) => shape[dim] > 1);
  return { dtype, shape, strides, values: [result.toList()].flat(9).map((x) => String(Number(x))) };
}
function report(run) {
  torch.manualSeed(0);
  try { console.log(JSON.stringify(described(run()))); }
  catch (error) { console.log(JSON.stringify(error.message)); }
}`;

const PYTHON_PRELUDE = `
import json, torch
from math import inf as Infinity, nan as NaN
from torch.utils._python_dispatch import TorchDispatchMode
from numpy import s_ as at_
true, false, null = True, False, None
def assigned(tensor, index, value):
    tensor[index] = value
    return tensor
def described(result):
    if isinstance(result, (list, tuple)): return [described(item) for item in result]
    if not isinstance(result, torch.Tensor): return float(result)
    return {
        "dtype": str(result.dtype)[6:], "shape": result.shape,
        "strides": [step for step, size in zip(result.stride(), result.shape) if size > 1],
        "values": [json.dumps(x) for x in result.double().flatten().tolist()],
    }
class Log(TorchDispatchMode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.ops.append(str(op))
        return op(*args, **(kwargs or {}))
def report(run):
    torch.manual_seed(0)
    with Log() as log:
        log.ops = []
        result = run()
    print(json.dumps([described(result), log.ops]))`;

const all = Object.values(cases)
  .flat()
  .map((given) => (typeof given === "string" ? [given, toPython(given)] : given));
const operandsOf = (code: string) =>
  Object.entries(operands).filter(([name]) => RegExp(`\\b${name}\\b`).test(code));

const results = new Map<string, { ours: unknown; theirs: unknown }>();
const dispatched = new Map<string, string[][]>();

beforeAll(async () => {
  const program = all.map(([ours, theirs]) => {
    const given = operandsOf(ours).map(([name, made]) => `${name}=${toPython(made)}`);
    return `report(lambda: (lambda ${given.join(", ")}: ${theirs})())`;
  });
  const twin = scratch.script("twin.py", PYTHON_PRELUDE, ...program);
  const expected = execFileSync(process.env.TENSOR_SLEUTH_TEST_PYTHON!, [twin], {
    encoding: "utf8",
  }).split("\n");
  const { lines, stderr, trace } = await record([
    SNIPPET_PRELUDE,
    ...all.map(
      ([ours]) =>
        `report((${operandsOf(ours).map(([name, made]) => `${name} = ${made}`)}) => ${ours});`,
    ),
  ]);
  expect(stderr).toBe("");
  const firstLine = SNIPPET_PRELUDE.split("\n").length + 1;
  all.forEach(([code], i) => {
    const [theirs, theirOps] = JSON.parse(expected[i]);
    const ourOps = trace.ops
      .filter(({ site }) => site.line === firstLine + i)
      .map(({ name }) => name);
    results.set(code, { ours: JSON.parse(lines[i]), theirs });
    dispatched.set(code, [ourOps, theirOps]);
  });
}, 120_000);

/** Everything must be equal, but floats, which get `assert_close`'s tolerances for float32. */
function agree(ours: unknown, theirs: unknown): boolean {
  if (typeof ours === "object" && typeof theirs === "object") {
    const [a, b] = [ours, theirs].map((side) => Object.values(side!));
    return a.length === b.length && a.every((part, i) => agree(part, b[i]));
  }
  if (typeof ours !== typeof theirs) return false;
  const [got, wanted] = [Number(ours), Number(theirs)];
  if (!Number.isFinite(wanted)) return ours === theirs;
  return Math.abs(got - wanted) <= 1e-5 + 1.3e-6 * Math.abs(wanted);
}

describe("the API gives PyTorch's values, dtypes, shapes and strides", () => {
  test.each(Object.keys(cases))("%s", (group) => {
    const wrong = cases[group]
      .map((given) => [given].flat()[0])
      .flatMap((code) => {
        const { ours, theirs } = results.get(code)!;
        return agree(ours, theirs)
          ? []
          : [`${code} gave ${JSON.stringify(ours)}, not ${JSON.stringify(theirs)}`];
      });
    expect(wrong).toEqual([]);
  });
});

test("the API dispatches the ops that PyTorch does, views aside", () => {
  const computing = (names: string[]) =>
    names.filter((name) => opTable.get(name)?.definition.kind !== "view").join(" ");
  const different = [...dispatched]
    .map(([code, sides]) => [code, ...sides.map(computing)])
    .filter(([, ours, theirs]) => ours !== theirs);
  expect(different.map(([code]) => code)).toEqual([
    // PyTorch reads a 0-d mask, and indexes with positions.
    "c.index([mask.any()])",
    "c.indexPut_([mask.any()], -1)",
    "c.indexPut_([mask.any()], x.sum())",
    // The engine has no diagonal_copy.
    "q.diag(-1)",
    // PyTorch sums first where a summed dimension is broadcast.
    'torch.einsum("ij,ij->i", x, y.narrow(1, 0, 1))',
  ]);
});

test("every function has a case", () => {
  const code = [...all.flat(), ...Object.values(operands)].join();
  const names = [creation, conversions, inspection, ops, methods, unbound].flatMap(Object.keys);
  // The PyTorch that the tests use has no GPU.
  expect(names.filter((name) => !RegExp(`\\.${name}[(.]`).test(code))).toEqual(["cuda"]);
});

test("default dtypes act as PyTorch's do", async () => {
  const shown = [
    "torch.tensor([1.5])",
    "torch.ones([1])",
    "torch.ones([1]).float()",
    "torch.arange(3).div(3)",
    "torch.arange(3).mul(0.1)",
    "torch.linspace(0, 1, 3)",
    "torch.tensor([])",
  ];
  const dtypes = ["float64", "bfloat16", "float16", "float32"];
  const python = dtypes.flatMap((dtype) => [
    `torch.set_default_dtype(torch.${dtype})`,
    ...shown.map((code) => `print(${code})`),
  ]);
  const expected = execFileSync(
    process.env.TENSOR_SLEUTH_TEST_PYTHON!,
    [scratch.script("defaults.py", "import torch", ...python)],
    { encoding: "utf8" },
  );
  const { stdout } = await record(
    dtypes.flatMap((dtype) => [
      `torch.setDefaultDtype("${dtype}");`,
      ...shown.map((code) => `console.log(${code});`),
    ]),
  );
  expect(stdout).toBe(expected.replaceAll("\r", ""));
});
