/** PyTorch has almost no arithmetic on the wide unsigned dtypes, so BigInt is the oracle. */
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { Lane } from "../../engine/lanes/lane";
import { dtypes } from "../../kernels/dtype";
import { valuesOf } from "../../kernels/elements";
import { runOp, tensorArgument } from "./op-calls";

type Exact = (a: bigint, b: bigint, bits: bigint) => bigint | boolean;

function power(base: bigint, exponent: bigint, bits: bigint): bigint {
  if (exponent === 0n) return 1n;
  const root = power(base, exponent / 2n, bits);
  return (root * root * (exponent % 2n === 1n ? base : 1n)) % (1n << bits);
}

const unary: Record<string, (a: bigint) => bigint> = {
  "neg.default": (a) => -a,
  "abs.default": (a) => a,
  "sign.default": (a) => (a > 0n ? 1n : 0n),
  "bitwise_not.default": (a) => ~a,
};

const binary: Record<string, Exact> = {
  "add.Tensor": (a, b) => a + b,
  "sub.Tensor": (a, b) => a - b,
  "mul.Tensor": (a, b) => a * b,
  "pow.Tensor_Tensor": power,
  "maximum.default": (a, b) => (a > b ? a : b),
  "minimum.default": (a, b) => (a < b ? a : b),
  "bitwise_and.Tensor": (a, b) => a & b,
  "bitwise_or.Tensor": (a, b) => a | b,
  "bitwise_xor.Tensor": (a, b) => a ^ b,
  "bitwise_left_shift.Tensor": (a, b, bits) => (b < bits ? a << b : 0n),
  "bitwise_right_shift.Tensor": (a, b, bits) => (b < bits ? a >> b : 0n),
  "eq.Tensor": (a, b) => a === b,
  "lt.Tensor": (a, b) => a < b,
  "ge.Tensor": (a, b) => a >= b,
};

const divisions: Record<string, Exact> = {
  "floor_divide.default": (a, b) => a / b,
  "remainder.Tensor": (a, b) => a % b,
  "fmod.Tensor": (a, b) => a % b,
};

export function describeUnsigned(lane: Lane): void {
  describe.each(["uint16", "uint32", "uint64"] as const)(`%s on ${lane.info.id}`, (dtype) => {
    const bits = BigInt(dtypes[dtype].bytes * 8);
    const max = (1n << bits) - 1n;
    const corners = [
      0n,
      1n,
      2n,
      7n,
      bits - 1n,
      bits,
      max >> (bits / 2n),
      max / 2n,
      max / 2n + 1n,
      max,
    ];
    const values = [
      ...corners,
      ...fc.sample(fc.bigInt({ min: 0n, max }), { seed: 1, numRuns: 30 }),
    ];
    const tensor = (elements: bigint[], shape?: number[]) => tensorArgument(dtype, elements, shape);

    async function expectResult(name: string, args, exact: (bigint | boolean)[]) {
      const result = await runOp(lane, name, args);
      expect(result.dtype).toBe(typeof exact[0] === "boolean" ? "bool" : dtype);
      expect(Array.from(valuesOf(result), BigInt)).toEqual(exact.map((x) => BigInt(x) & max));
    }

    it.each(Object.entries(unary))("computes %s", (name, exact) =>
      expectResult(name, [tensor(values)], values.map(exact)),
    );

    it.each(Object.entries({ ...binary, ...divisions }))("computes %s", (name, exact) => {
      const others = name in divisions ? values.filter((value) => value !== 0n) : values;
      const expected = values.flatMap((a) => others.map((b) => exact(a, b, bits)));
      return expectResult(name, [tensor(values, [values.length, 1]), tensor(others)], expected);
    });

    it("keeps its dtype beside a number", () =>
      expectResult(
        "mul.Tensor",
        [tensor(values), max],
        values.map((a) => a * max),
      ));

    it("multiplies matrices with wrap-around", () => {
      const [rows, inner] = [5, 8];
      const right = values.toReversed();
      const expected = Array.from({ length: rows * rows }, (_, at) => {
        const row = values.slice(Math.floor(at / rows) * inner).slice(0, inner);
        return row.reduce((sum, a, k) => sum + a * right[k * rows + (at % rows)], 0n);
      });
      return expectResult(
        "mm.default",
        [tensor(values, [rows, inner]), tensor(right, [inner, rows])],
        expected,
      );
    });
  });
}
