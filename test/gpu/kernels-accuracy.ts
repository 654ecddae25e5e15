import { describe, expect, it } from "vitest";
import { floatFormats, ulp } from "../../kernels/float-format";
import { type Backend, floatFunctions, type MapFunction } from "../../kernels/primitives";
import { reference, show } from "../support/backend-suite-context";
import { cast, constant, data, evaluate, map, seededRandom } from "../support/backend-suite-graphs";

const SAMPLES = 10_000;
const random = seededRandom(7);

function draw(value: (i: number) => number): number[] {
  return Array.from({ length: SAMPLES }, (_, i) => Math.fround(value(i)));
}

const within = (limit: number) => draw(() => (random() * 2 - 1) * limit);
const nearOne = () => draw(() => 1 + (random() * 2 - 1) * 2 ** (-24 * random()));
const anyBits = () => [
  ...new Float32Array(Uint32Array.from({ length: SAMPLES }, () => random() * 2 ** 32).buffer),
];

/** Fails with the operands of the result that is furthest from the float64 reference. */
async function expectWithin(
  backend: Backend,
  ulps: number,
  fn: MapFunction,
  ...columns: number[][]
) {
  const operands = columns.map((values) => data("float32", values));
  const actual = (await evaluate(backend, map(fn, ...operands))) as number[];
  const exact = (await evaluate(
    reference,
    map(fn, ...operands.map((view) => cast(view, "float64"))),
  )) as number[];
  const errors = actual.map((value, i) => {
    if (Object.is(value, Math.fround(exact[i]))) return 0;
    const error = Math.abs(value - exact[i]) / ulp(floatFormats.float32, exact[i]);
    return error > 0 ? error : Infinity;
  });
  const worst = errors.reduce((found, error, i) => (error > errors[found] ? i : found), 0);
  const call = `${fn}(${columns.map((values) => show(values[worst])).join(", ")})`;
  expect(
    errors[worst],
    `${call} is ${show(actual[worst])}, not ${exact[worst]}`,
  ).toBeLessThanOrEqual(ulps);
}

/** Sweeps over the whole of float32, subnormals included, and what shader compilers get wrong. */
export function describeAccuracy(name: string, backend: Backend): void {
  describe(`${name} accuracy`, () => {
    const rightAngles = draw((i) => (i * Math.PI) / 2);
    const ranges = [0.5, 1, 3, 11, 150].flatMap(within);
    const sweep = [
      ...anyBits(),
      ...nearOne(),
      ...nearOne().map((x) => -x),
      ...rightAngles,
      ...ranges,
    ];
    const correctlyRounded: string[] = ["sqrt", "floor", "ceil", "trunc", "round"];

    it.each(floatFunctions)("%s over the whole range", (fn) =>
      expectWithin(backend, correctlyRounded.includes(fn) ? 0 : 4, fn, sweep),
    );

    it.each([
      ["div", 0],
      ["rem", 0],
      ["atan2", 4],
    ] as const)("%s is within %i ULPs", (fn, ulps) =>
      expectWithin(backend, ulps, fn, [...anyBits(), ...within(9)], [...anyBits(), ...within(9)]),
    );

    it("pow holds up to overflow and down to zero", async () => {
      const bases = [...anyBits().map(Math.abs), ...nearOne(), ...within(4).map(Math.abs)];
      const exponents = bases.map((base) => (random() * 284 - 152) / Math.log2(base));
      await expectWithin(backend, 1, "pow", bases, exponents);
      await expectWithin(backend, 1, "pow", within(9), within(50).map(Math.round));
    });

    it("gives exact powers and logarithms exactly", async () => {
      const exponents = Array.from({ length: 277 }, (_, i) => i - 149);
      await expectWithin(backend, 0, "exp2", exponents);
      await expectWithin(
        backend,
        0,
        "log2",
        exponents.map((n) => 2 ** n),
      );
      await expectWithin(
        backend,
        0,
        "log10",
        Array.from({ length: 11 }, (_, n) => 10 ** n),
      );
      await expectWithin(
        backend,
        0,
        "pow",
        within(27).map(Math.round),
        draw((i) => i % 6),
      );
    });

    it("rounds after each node of a fused chain", async () => {
      const [xs, ys] = [within(9), within(9)];
      const [x, y] = [data("float32", xs), data("float32", ys)];
      const product = map("mul", x, y);
      const stored = data(
        "float32",
        xs.map((value, i) => value * ys[i]),
      );
      expect(await evaluate(backend, map("sub", product, stored))).toEqual(xs.map(() => 0));
      const large = constant("float32", 2 ** 30, [SAMPLES]);
      expect(await evaluate(backend, map("sub", map("add", x, large), large))).toEqual(
        xs.map(() => 0),
      );
    });

    it("keeps what a compiler would simplify away", async () => {
      const x = data("float32", [Infinity, NaN, 70_000, 0]);
      expect(await evaluate(backend, map("sub", x, x))).toEqual([NaN, NaN, 0, 0]);
      expect(await evaluate(backend, map("div", x, x))).toEqual([NaN, NaN, 1, NaN]);
      expect(await evaluate(backend, map("ne", x, x))).toEqual([0, 1, 0, 0]);
      expect(await evaluate(backend, cast(cast(x, "float16"), "float32"))).toEqual([
        Infinity,
        NaN,
        Infinity,
        0,
      ]);
    });
  });
}
