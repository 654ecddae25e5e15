import { describe, expect, it } from "vitest";
import { type ComputeDtype, isFloat } from "../../kernels/dtype";
import type { Element } from "../../kernels/elements";
import { elementCount, type Shape } from "../../kernels/layout";
import type { Combiner, View } from "../../kernels/primitives";
import { expectNoFaults, reference, type Subject } from "./backend-suite-context";
import {
  asStored,
  constant,
  data,
  evaluate,
  exactValues,
  fold,
  matmul,
  randomValues,
  reshape,
  scatter,
  seededRandom,
  strided,
} from "./backend-suite-graphs";

const combiners: Combiner[] = ["sum", "prod", "max", "min"];
const EPSILON = 2 ** -23;

/** Products of these neither overflow a float nor collapse to zero in an integer. */
function factors(dtype: ComputeDtype, count: number): Element[] {
  if (!isFloat(dtype)) return randomValues(dtype, count, 5).map((value) => BigInt(value) | 1n);
  const random = seededRandom(5);
  const exponent = () => (random() * count < 40 ? Math.floor(random() * 3) - 1 : 0);
  return Array.from({ length: count }, () => (random() < 0.5 ? -1 : 1) * 2 ** exponent());
}

function terms(dtype: ComputeDtype, fn: Combiner | "assign", shape: Shape, seed = 6): View {
  const count = elementCount(shape);
  if (fn === "prod") return data(dtype, factors(dtype, count), shape);
  return data(dtype, (fn === "sum" ? exactValues : randomValues)(dtype, count, seed), shape);
}

function describeFolds(subject: Subject, kind: "reduce" | "scan"): void {
  const shapes = [
    [1, 1, 1],
    [3, 7, 1],
    [2, 5, 3],
    [2, 300, 37],
    [1, 5003, 1],
    [130, 67, 1],
    [1, 3, 1100],
    [0, 3, 2],
    [2, 3, 0],
  ];

  describe(kind, () => {
    it.each(subject.numbers)("matches the reference in %s", async (dtype) => {
      for (const fn of combiners) {
        for (const shape of shapes) {
          await subject.matchesReferenceTotals(
            fold(kind, fn, terms(dtype, fn, shape)),
            `${fn} of [${shape}]`,
          );
        }
      }
    });

    it.each(["float32", "int64"] as const)("reads %s through strides", async (dtype) => {
      const source = terms(dtype, "sum", [600]);
      const views = [
        strided(source, [4, 30, 5], [1, 20, 4]),
        strided(source, [3, 40, 1], [-50, -2, 0], 500),
        strided(source, [2, 9, 6], [0, 0, 1], 3),
        strided(source, [19, 21, 1], [1, 19, 1], 1),
        strided(source, [3, 33, 6], [100, 1, 7], 2),
      ];
      for (const view of views)
        await subject.matchesReferenceTotals(fold(kind, "sum", view), `strides ${view.strides}`);
    });

    it("gives the identity for no elements", async () => {
      const empty = data("float32", [], [2, 0, 1]);
      await subject.gives(fold(kind, "sum", empty), kind === "scan" ? [] : [0, 0]);
      await subject.gives(fold(kind, "prod", empty), kind === "scan" ? [] : [1, 1]);
    });

    it.each(subject.floats)("carries NaN and infinity in %s", async (dtype) => {
      const last = async (fn: Combiner, values: number[]) =>
        (await subject.run(fold(kind, fn, data(dtype, values, [1, values.length, 1])))).at(-1);
      for (const at of [0, 13, 1030]) {
        const ones = Array<number>(1031).fill(1);
        for (const fn of combiners) expect(await last(fn, ones.with(at, NaN)), fn).toBe(NaN);
        expect(await last("sum", ones.with(at, Infinity))).toBe(Infinity);
        expect(await last("sum", ones.with(at, Infinity).with(500, -Infinity))).toBe(NaN);
      }
      expect(await last("max", [-Infinity, -Infinity])).toBe(-Infinity);
      expect(await last("min", [Infinity])).toBe(Infinity);
    });

    it.each([1, 3])("keeps a long float32 sum accurate, with inner size %i", async (inner) => {
      const n = 300_000;
      const tenths = data("float32", new Float32Array(n * inner).fill(0.1), [1, n, inner]);
      const total = Number((await subject.run(fold(kind, "sum", tenths))).at(-1));
      // One accumulator would be 23,000 epsilons off.
      expect(Math.abs(total / (n * Math.fround(0.1)) - 1)).toBeLessThan(64 * EPSILON);
    });
  });
}

function describeMatmul(subject: Subject): void {
  const sizes = [
    [1, 1, 1, 1],
    [2, 3, 5, 7],
    [1, 1, 300, 9],
    [1, 9, 300, 1],
    [3, 17, 33, 19],
    [1, 131, 9, 133],
    [1, 6, 1100, 10],
    [1, 2, 0, 3],
    [0, 2, 2, 2],
    [1, 0, 2, 2],
  ];

  describe("matmul", () => {
    it("multiplies", () => {
      const left = data("float32", [1, 2, 3, 4, 5, 6], [1, 2, 3]);
      return subject.gives(matmul(left, reshape(left, [1, 3, 2])), [22, 28, 49, 64]);
    });

    it.each(subject.numbers)("matches the reference in %s", async (dtype) => {
      for (const [batch, m, k, n] of sizes) {
        const product = matmul(
          terms(dtype, "sum", [batch, m, k], 7),
          terms(dtype, "sum", [batch, k, n], 8),
        );
        await subject.matchesReferenceTotals(product, `${batch}×${m}×${k}×${n}`);
      }
    });

    it.each([...subject.floats, "int64"] as const)("reads %s through strides", async (dtype) => {
      const source = terms(dtype, "sum", [2000]);
      const lefts = [
        strided(source, [2, 13, 21], [273, 1, 13], 1),
        strided(source, [2, 13, 21], [0, -50, 2], 700),
      ];
      const rights = [
        strided(source, [2, 21, 18], [378, 1, 21], 3),
        strided(source, [2, 21, 18], [-5, 0, -1], 99),
        strided(source, [2, 21, 18], [0, 19, 1], 1),
      ];
      for (const left of lefts) {
        for (const right of rights)
          await subject.matchesReferenceTotals(
            matmul(left, right),
            `${left.strides} by ${right.strides}`,
          );
      }
    });

    it.each(subject.floats)(
      "keeps NaN and infinity to their own rows and columns in %s",
      (dtype) => {
        const left = data(dtype, [Infinity, 1, 0, 1, 2, 3], [1, 3, 2]);
        const right = data(dtype, [0, 1, Infinity, 1, 1, 1], [1, 2, 3]);
        return subject.gives(matmul(left, right), [
          NaN,
          Infinity,
          Infinity,
          1,
          1,
          NaN,
          3,
          5,
          Infinity,
        ]);
      },
    );

    it("stays within √k roundings of float64", async () => {
      const [m, k, n] = [9, 4096, 11];
      const random = seededRandom(9);
      const [a, b] = [m * k, k * n].map((length) =>
        asStored("float32", Array.from({ length }, random)),
      );
      const product = (dtype: ComputeDtype) =>
        matmul(data(dtype, a, [1, m, k]), data(dtype, b, [1, k, n]));
      const truth = await evaluate(reference, product("float64"));
      const errors = (await subject.run(product("float32"))).map(
        (value, i) => Math.abs(Number(value) / Number(truth[i]) - 1) / EPSILON,
      );
      expect(errors.length).toBe(m * n);
      expectNoFaults(
        errors.filter((error) => !(error < Math.sqrt(k) / 2)).map(String),
        "epsilons off",
      );
    });
  });
}

function describeScatter(subject: Subject): void {
  describe("scatter", () => {
    it("combines repeated indices, and skips those outside", async () => {
      const base = data("float32", [1, 2, -0, 4]);
      const index = data("int32", [1, 3, 1, -1, 4, 1]);
      const updates = data("float32", [5, NaN, 7, 100, 100, -3]);
      const expected = { assign: -3, sum: 11, prod: -210, max: 7, min: -3 };
      for (const fn of ["assign", ...combiners] as const) {
        await subject.gives(scatter(fn, base, index, updates), [1, expected[fn], -0, NaN], fn);
      }
    });

    it.each(subject.all)("matches the reference in %s", async (dtype) => {
      const random = seededRandom(10);
      for (const fn of dtype === "bool"
        ? (["assign"] as const)
        : (["assign", ...combiners] as const)) {
        for (const [size, count] of [
          [37, 1500],
          [1001, 50],
          [5, 0],
          [0, 5],
        ]) {
          const index = data(
            "int32",
            Array.from({ length: count }, () => Math.floor(random() * (size + 4)) - 2),
          );
          const view = scatter(fn, terms(dtype, fn, [size], 11), index, terms(dtype, fn, [count]));
          await subject.matchesReferenceTotals(view, `${fn} of ${count} into ${size}`);
        }
      }
    });

    it("reads through strides", () => {
      const base = strided(data("int32", [1, 2, 3, 4, 5]), [3], [-2], 4);
      const index = strided(data("int32", [9, 0, 9, 2, 9, 0]), [3], [2], 1);
      return subject.gives(scatter("sum", base, index, constant("int32", 10, [3])), [25, 3, 11]);
    });
  });
}

export function describeTotals(subject: Subject): void {
  it("folds along the middle dimension", async () => {
    const source = data("int32", [1, 2, 3, 4, 5, 6, 7, 8], [2, 2, 2]);
    await subject.gives(fold("reduce", "sum", source), [4, 6, 12, 14]);
    await subject.gives(fold("scan", "prod", source), [1, 2, 3, 8, 5, 6, 35, 48]);
  });
  describeFolds(subject, "reduce");
  describeFolds(subject, "scan");
  describeMatmul(subject);
  describeScatter(subject);
}
