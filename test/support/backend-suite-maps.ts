import { describe, expect, it } from "vitest";
import { type ComputeDtype, dtypes, isFloat } from "../../kernels/dtype";
import type { Element } from "../../kernels/elements";
import { floatFormats, ulp } from "../../kernels/float-format";
import { floatFunctions, type MapFunction } from "../../kernels/primitives";
import { expectNoFaults, reference, show, type Subject } from "./backend-suite-context";
import {
  asStored,
  data,
  evaluate,
  map,
  randomValues,
  sampleOperands,
} from "./backend-suite-graphs";

export const unaryOnFloats: MapFunction[] = [...floatFunctions, "isnan", "signbit", "neg", "abs"];
export const binaryOnFloats: MapFunction[] = [
  ...(["add", "sub", "mul", "div", "rem", "pow", "max", "min", "atan2", "copysign"] as const),
  ...(["eq", "ne", "lt", "le"] as const),
];

const LEAST_NORMAL = 2 ** -126;
/** These only move or read bits, so no hardware has cause to flush them. */
const bitwiseOnFloats: MapFunction[] = ["isnan", "signbit", "neg", "abs", "copysign"];
const exactOnFloats: MapFunction[] = [
  ...bitwiseOnFloats,
  ...(["floor", "ceil", "trunc", "round", "add", "sub", "mul", "rem", "max", "min"] as const),
  ...(["eq", "ne", "lt", "le"] as const),
];

function allowedUlps(fn: MapFunction, flushes: boolean): number {
  if (fn === "div" || fn === "sqrt") return flushes ? 1 : 0;
  return exactOnFloats.includes(fn) ? 0 : 4;
}

function isWithin(dtype: "float32" | "float64", ulps: number, actual: number, wanted: number) {
  const rounded = dtype === "float32" ? Math.fround(wanted) : wanted;
  if (Object.is(actual, rounded)) return true;
  if (ulps === 0 || !Number.isFinite(rounded) || actual === rounded) return false;
  const distance = Math.min(
    Math.abs(actual - wanted),
    ulps === 1 ? Math.abs(actual - rounded) : Infinity,
  );
  return distance <= ulps * ulp(floatFormats[dtype], wanted);
}

function flush(column: Element[]): number[] {
  return column
    .map(Number)
    .map((value) => (Math.abs(value) < LEAST_NORMAL ? value / Infinity : value));
}

async function checkFloatFunction(subject: Subject, fn: MapFunction, dtype: "float32" | "float64") {
  const columns = sampleOperands(dtype, unaryOnFloats.includes(fn) ? 1 : 2);
  const flushes =
    subject.abilities.flushesSubnormals && dtype === "float32" && !bitwiseOnFloats.includes(fn);
  const inFloat64 = (operands: Element[][]) =>
    evaluate(reference, map(fn, ...operands.map((column) => data("float64", column))));
  const truths = [await inFloat64(columns)];
  if (flushes) truths.push(await inFloat64(columns.map(flush)));
  const results = await subject.run(map(fn, ...columns.map((column) => data(dtype, column))));
  expect(results.length).toBe(columns[0].length);

  const ulps = allowedUlps(fn, flushes);
  const accepts = (actual: number, wanted: number): boolean => {
    if (flushes && actual === 0 && wanted !== 0 && Math.abs(wanted) < LEAST_NORMAL) return true;
    if ((fn === "max" || fn === "min") && actual === wanted) return true;
    return isWithin(dtype, ulps, actual, wanted);
  };
  const faults = results.flatMap((actual, i) => {
    if (truths.some((truth) => accepts(Number(actual), Number(truth[i])))) return [];
    const call = `${fn}(${columns.map((column) => show(column[i])).join(", ")})`;
    return `${call} is ${show(actual)}, not ${show(truths[0][i])}`;
  });
  expectNoFaults(faults, `${fn} within ${ulps} ULPs`);
}

function modularPower(base: bigint, exponent: bigint): bigint {
  if (exponent === 0n) return 1n;
  const half = modularPower(base, exponent / 2n);
  return (half * half * (exponent % 2n ? base : 1n)) % 2n ** 64n;
}

type Exact = (a: bigint, b: bigint, bits: bigint) => bigint | boolean;

/** The contract in unbounded integers; the result is then wrapped. */
const exactIntegers: Partial<Record<MapFunction, Exact>> = {
  neg: (a) => -a,
  abs: (a) => (a < 0n ? -a : a),
  not: (a) => -a - 1n,
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => (b ? a / b : 0n),
  rem: (a, b) => (b ? a % b : 0n),
  pow: (a, b) => (b >= 0n ? modularPower(a, b) : a * a === 1n ? modularPower(a, -b) : 0n),
  max: (a, b) => (a < b ? b : a),
  min: (a, b) => (a < b ? a : b),
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  shl: (a, b, bits) => (b < 0n || b >= bits ? 0n : a * 2n ** b),
  shr: (a, b, bits) => (b < 0n || b >= bits ? (a < 0n ? -1n : 0n) : a >> b),
};

async function checkIntegerFunction(
  subject: Subject,
  fn: MapFunction,
  dtype: ComputeDtype,
  exact: Exact,
) {
  const [a, b] = sampleOperands(dtype, 2);
  const bits = BigInt(dtypes[dtype].bytes * 8);
  const view = map(fn, ...[a, b].slice(0, exact.length).map((column) => data(dtype, column)));
  const expected = a.map((_, i) => BigInt(exact(BigInt(a[i]), BigInt(b[i]), bits)));
  await subject.gives(view, asStored(view.node.dtype, expected), fn);
}

/** C99's Annex F, and the cases that WGSL's own operators get wrong. */
const specified: [MapFunction, number[], number][] = [
  ["ne", [NaN, NaN], 1],
  ["eq", [NaN, NaN], 0],
  ["le", [NaN, 1], 0],
  ["eq", [0, -0], 1],
  ["max", [NaN, 1], NaN],
  ["min", [1, NaN], NaN],
  ["sub", [Infinity, Infinity], NaN],
  ["mul", [0, Infinity], NaN],
  ["div", [1, -0], -Infinity],
  ["pow", [1, NaN], 1],
  ["pow", [NaN, 0], 1],
  ["pow", [-1, -Infinity], 1],
  ["pow", [-0, -3], -Infinity],
  ["pow", [-Infinity, 0.5], Infinity],
  ["pow", [-2, 0.5], NaN],
  ["rem", [-6, 3], -0],
  ["rem", [2 ** 100, 3], 1],
  ["rem", [5, Infinity], 5],
  ["round", [2.5], 2],
  ["round", [-3.5], -4],
  ["round", [-0.5], -0],
  ["ceil", [-0.5], -0],
  ["sqrt", [-0], -0],
  ["log", [0], -Infinity],
  ["atanh", [-1], -Infinity],
  ["erf", [-Infinity], -1],
  ["erfc", [-Infinity], 2],
  ["signbit", [-0], 1],
];

export function describeMaps(subject: Subject): void {
  describe.each(subject.floats.filter(isFloat))("map on %s", (dtype) => {
    it.each([...unaryOnFloats, ...binaryOnFloats])("%s", (fn) =>
      checkFloatFunction(subject, fn, dtype),
    );

    it("has the special cases of C99", async () => {
      for (const [fn, operands, expected] of specified) {
        const view = map(fn, ...operands.map((value) => data(dtype, [value])));
        await subject.gives(view, [expected], `${fn}(${operands.map(show).join(", ")})`);
      }
    });

    it("does not simplify a function of one operand twice", async () => {
      const x = data(dtype, [NaN, Infinity, 0, 2]);
      await subject.gives(map("ne", x, x), [1, 0, 0, 0]);
      await subject.gives(map("sub", x, x), [NaN, NaN, 0, 0]);
      await subject.gives(map("isnan", map("div", x, x)), [1, 1, 1, 0]);
    });

    it("raises a negative base, and reduces a large angle", async () => {
      const [power] = await subject.run(map("pow", data(dtype, [-2]), data(dtype, [3])));
      expect(power).toBeCloseTo(-8, 5);
      const [sine] = await subject.run(map("sin", data(dtype, [1e6])));
      expect(sine).toBeCloseTo(-0.3499935, 6);
    });
  });

  describe.each(subject.integers)("map on %s", (dtype) => {
    it.each(Object.entries(exactIntegers))("%s", (fn, exact) =>
      checkIntegerFunction(subject, fn as MapFunction, dtype, exact),
    );
  });

  it("mulhi gives the high word", () =>
    checkIntegerFunction(subject, "mulhi", "uint32", (a, b) => (a * b) >> 32n));

  it("is logical on bool", async () => {
    const repeated = (values: number[]) => Array.from({ length: 9 }, () => values).flat();
    const [a, b] = [data("bool", repeated([0, 0, 1, 1])), data("bool", repeated([0, 1, 0, 1]))];
    await subject.gives(map("and", a, b), repeated([0, 0, 0, 1]));
    await subject.gives(map("or", a, b), repeated([0, 1, 1, 1]));
    await subject.gives(map("xor", a, b), repeated([0, 1, 1, 0]));
    await subject.gives(map("not", a), repeated([1, 1, 0, 0]));
  });

  it.each(subject.all)("selects in %s", async (dtype) => {
    const [a, b] = sampleOperands(dtype, 2);
    const flags = randomValues("bool", a.length, 4);
    const expected = flags.map((flag, i) => (flag ? a[i] : b[i]));
    await subject.gives(
      map("select", data("bool", flags), data(dtype, a), data(dtype, b)),
      expected,
    );
  });
}
