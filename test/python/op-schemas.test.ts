import { execFileSync } from "node:child_process";
import { beforeAll, expect, test } from "vitest";
import { opTable } from "../../engine/ops/table";

/** Reads overloads' names, and writes each one's positional parameters, or null if there is none. */
const ORACLE = `
import json, sys, torch

def positional(name):
    namespace, packet, overload = name.split(".")
    try:
        schema = getattr(getattr(getattr(torch.ops, namespace), packet), overload)._schema
    except AttributeError:
        return None
    return [argument.name for argument in schema.arguments if not argument.kwarg_only]

json.dump({name: positional(name) for name in json.load(sys.stdin)}, sys.stdout)
`;

let schemas: Record<string, string[] | null>;

/**
 * Arguments bind by position. Overloads that share one list may name a parameter differently, so a
 * name is wrong only where the other side has it at another position.
 */
function fits(ours: string[], theirs: string[]) {
  return theirs.every(
    (name, i) =>
      ours[i] === name || (i < ours.length && !ours.includes(name) && !theirs.includes(ours[i])),
  );
}

const atenOverloads = [...opTable].filter(([name]) => !name.startsWith("threefry."));

beforeAll(() => {
  const input = JSON.stringify([...atenOverloads.map(([name]) => name), "aten.add.missing"]);
  const python = process.env.TENSOR_SLEUTH_TEST_PYTHON!;
  schemas = JSON.parse(execFileSync(python, ["-c", ORACLE], { input, encoding: "utf8" }));
});

test("every overload in the op table exists in PyTorch", () => {
  expect(Object.keys(schemas).filter((name) => !schemas[name])).toEqual(["aten.add.missing"]);
});

test("every overload takes PyTorch's positional parameters in PyTorch's order", () => {
  const misfits = atenOverloads.flatMap(([name, { definition }]) => {
    const ours = Object.keys(definition.args);
    const theirs = schemas[name] ?? [];
    return fits(ours, theirs) ? [] : `${name} takes (${theirs}), not (${ours})`;
  });
  expect(misfits).toEqual([]);
});

test("swapped, skipped and missing parameters do not fit", () => {
  const addmm = schemas["aten.addmm.default"]!;
  expect(fits(["self", "mat1", "mat2", "beta"], addmm)).toBe(true);
  expect(fits(["self", "mat2", "mat1"], addmm)).toBe(false);
  expect(fits(["self", "mat2", "beta"], addmm)).toBe(false);
  expect(fits(["self", "mat1"], addmm)).toBe(false);
});
