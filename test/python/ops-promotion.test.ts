import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { Misuse } from "../../engine/ops/call";
import { canCast, type Promotable, resultType } from "../../engine/ops/promotion";
import { opTable } from "../../engine/ops/table";
import { dtypeNames } from "../../kernels/dtype";

const ORACLE = `
import json, sys, torch

asked = json.load(sys.stdin)
dtypes = [getattr(torch, name) for name in asked["dtypes"]]
operands = [torch.empty(shape, dtype=dtype) for shape in [(2,), ()] for dtype in dtypes]
operands += [True, 1, 1.5]

def result_type(a, b):
    try:
        return str(torch.result_type(a, b)).removeprefix("torch.")
    except RuntimeError:
        return "refused"

def exists(name):
    _, op, overload = name.split(".")
    return hasattr(torch.ops.aten, op) and overload in getattr(torch.ops.aten, op).overloads()

results = {}
for default in asked["defaults"]:
    torch.set_default_dtype(getattr(torch, default))
    results[default] = [result_type(a, b) for a in operands for b in operands]
casts = [torch.can_cast(a, b) for a in dtypes for b in dtypes]
unknown = [name for name in asked["overloads"] if not exists(name)]
json.dump({"results": results, "casts": casts, "unknown": unknown}, sys.stdout)
`;

const defaults = ["float32", "float64", "bfloat16"] as const;
const overloads = [...opTable.keys()].filter((name) => !name.startsWith("threefry."));
const input = JSON.stringify({ dtypes: dtypeNames, defaults, overloads });
const python = process.env.TENSOR_SLEUTH_TEST_PYTHON!;
const oracle = JSON.parse(execFileSync(python, ["-c", ORACLE], { input, encoding: "utf8" }));

const tensors = [[2], []].flatMap((shape) => dtypeNames.map((dtype) => ({ dtype, shape })));
const operands: Promotable[] = [...tensors, true, 1n, 1.5];
const label = (x: Promotable) => (x && typeof x === "object" ? `${x.dtype}[${x.shape}]` : `${x}`);

it.each(defaults)(
  "promotes every pair as torch.result_type does, by default to %s",
  (defaultFloat) => {
    function ours(pair: Promotable[]): string {
      try {
        return resultType(pair, { defaultFloat });
      } catch (error) {
        if (error instanceof Misuse) return "refused";
        throw error;
      }
    }
    const pairs = operands.flatMap((a) => operands.map((b) => [a, b]));
    const differences = pairs.flatMap((pair, i) => {
      const theirs = oracle.results[defaultFloat][i];
      return ours(pair) === theirs ? [] : [`${pair.map(label)}: ${ours(pair)}, not ${theirs}`];
    });
    expect(differences).toEqual([]);
  },
);

it("stores a result in another dtype where torch.can_cast does", () => {
  expect(dtypeNames.flatMap((from) => dtypeNames.map((to) => canCast(from, to)))).toEqual(
    oracle.casts,
  );
});

it("names only overloads that PyTorch has", () => {
  expect(oracle.unknown).toEqual([]);
});
