import { describe, it } from "vitest";
import { dtypes, integerRange } from "../../kernels/dtype";
import { bytesOf } from "../../kernels/elements";
import type { Subject } from "./backend-suite-context";
import {
  asStored,
  cast,
  data,
  rawData,
  sampleOperands,
  specialValues,
  strided,
} from "./backend-suite-graphs";

/** Exponent and mantissa widths, stated here so that the tests do not lean on the code's own. */
const narrowFloats = [
  ["float16", 5, 10],
  ["bfloat16", 8, 7],
  ["float8_e5m2", 5, 2],
  ["float8_e4m3fn", 4, 3],
] as const;

function neighbour(value: number, steps: number): number {
  const bits = new Int32Array(Float32Array.of(value).buffer);
  bits[0] += steps;
  return new Float32Array(bits.buffer)[0];
}

function describeNarrowFloat(
  subject: Subject,
  [dtype, exponentBits, mantissaBits]: (typeof narrowFloats)[number],
) {
  const half = 2 ** (exponentBits + mantissaBits);
  const hasInfinity = dtype !== "float8_e4m3fn";
  const firstSpecial = hasInfinity ? half - 2 ** mantissaBits : half - 1;
  const overflow = hasInfinity ? Infinity : NaN;
  const unbounded = (bits: number): number => {
    const [field, fraction] = [bits >> mantissaBits, (bits / 2 ** mantissaBits) % 1];
    const bias = 2 ** (exponentBits - 1) - 1;
    return field === 0 ? fraction * 2 ** (1 - bias) : (1 + fraction) * 2 ** (field - bias);
  };
  const magnitude = (bits: number) =>
    bits < firstSpecial ? unbounded(bits) : bits === firstSpecial ? overflow : NaN;
  const bothSigns = (values: number[]) => [...values, ...values.map((value) => -value)];
  const everyValue = () => bothSigns(Array.from({ length: half }, (_, bits) => magnitude(bits)));

  describe(`casts of ${dtype}`, () => {
    it("widens every bit pattern", async () => {
      const Patterns = dtypes[dtype].bytes === 2 ? Uint16Array : Uint8Array;
      const patterns = new Patterns(2 * half).map((_, bits) => bits);
      await subject.gives(
        cast(rawData(dtype, [2 * half], bytesOf(patterns)), "float32"),
        everyValue(),
      );
    });

    it("narrows every value to itself", () =>
      subject.gives(cast(data("float32", everyValue()), dtype), everyValue()));

    it("rounds at and beside every tie, also inside a chain", async () => {
      const inputs = [3.4028234663852886e38, 2 ** -149];
      const expected = [overflow, 0];
      for (let bits = 0; bits < firstSpecial; bits++) {
        const tie = (unbounded(bits) + unbounded(bits + 1)) / 2;
        inputs.push(neighbour(tie, -1), tie, neighbour(tie, 1));
        expected.push(magnitude(bits), magnitude(bits + (bits % 2)), magnitude(bits + 1));
      }
      const narrowed = cast(data("float32", bothSigns(inputs)), dtype);
      await subject.gives(narrowed, bothSigns(expected));
      await subject.gives(cast(narrowed, "float32"), bothSigns(expected));
    });

    it("keeps a NaN whose payload is only in the low bits", async () => {
      const nans = rawData(
        "float32",
        [3],
        bytesOf(Uint32Array.of(0x7f800001, 0xff800001, 0x7fffffff)),
      );
      await subject.gives(cast(nans, dtype), [NaN, NaN, NaN]);
    });
  });
}

export function describeCasts(subject: Subject): void {
  for (const format of narrowFloats) describeNarrowFloat(subject, format);

  describe("casts", () => {
    it.each(subject.all)("from %s to every compute dtype", async (from) => {
      const source = data(from, sampleOperands(from, 1)[0]);
      for (const to of subject.all) await subject.matchesReference(cast(source, to), `to ${to}`);
    });

    it("overflows float16 in a round trip", () =>
      subject.gives(cast(cast(data("float32", [70000, 65519]), "float16"), "float32"), [
        Infinity,
        65504,
      ]));

    it.each(subject.integers)("truncates and saturates floats to %s", async (to) => {
      const { min, max } = integerRange(to);
      const inputs = [
        0.9,
        -0.9,
        1.5,
        -1.5,
        2 ** 31,
        -(2 ** 31),
        3e9,
        -3e9,
        2 ** 32,
        2 ** 63,
        -(2 ** 63),
        2 ** 64,
      ];
      const clamped = inputs
        .map((value) => BigInt(Math.trunc(value)))
        .map((value) => (value < min ? min : value > max ? max : value));
      for (const from of subject.floats) {
        const source = data(from, [...inputs, NaN, Infinity, -Infinity]);
        await subject.gives(cast(source, to), asStored(to, [...clamped, 0n, max, min]), from);
      }
    });

    it("rounds integers to float32 once", async () => {
      const tie = 2n ** 60n + 2n ** 36n;
      const [down, up] = [2 ** 60, 2 ** 60 + 2 ** 37];
      const signed = data("int64", [tie - 1n, tie, tie + 1n, -tie - 1n, -tie, -(2n ** 63n)]);
      await subject.gives(cast(signed, "float32"), [down, down, up, -up, -down, -(2 ** 63)]);
      const unsigned = data("uint64", [8n * tie, 8n * tie + 1n, 2n ** 64n - 1n]);
      await subject.gives(cast(unsigned, "float32"), [8 * down, 8 * up, 2 ** 64]);
      const words = data("uint32", [2 ** 24 + 1, 2 ** 24 + 3, 2 ** 31 + 129, 2 ** 32 - 1]);
      await subject.gives(cast(words, "float32"), [2 ** 24, 2 ** 24 + 4, 2 ** 31 + 256, 2 ** 32]);
    });

    it("makes bool of anything but zero", async () => {
      await subject.gives(cast(data("float32", [0, -0, NaN, 0.1, 1e-45]), "bool"), [0, 0, 1, 1, 1]);
      await subject.gives(cast(data("int64", [0n, 256n, 2n ** 32n]), "bool"), [0, 1, 1]);
    });

    it.each(["int8", "uint8", "int16", "uint16"] as const)(
      "wraps to and widens from %s",
      async (dtype) => {
        const values = specialValues("int32");
        const wrap = dtypes[dtype].signed ? BigInt.asIntN : BigInt.asUintN;
        const wrapped = values.map((value) => Number(wrap(dtypes[dtype].bytes * 8, BigInt(value))));
        const narrowed = cast(data("int32", values), dtype);
        await subject.gives(narrowed, wrapped);
        await subject.gives(cast(narrowed, "int32"), wrapped);
        await subject.gives(cast(data(dtype, wrapped), "int32"), wrapped);
      },
    );

    it.each(["int8", "uint16", "float16", "float8_e5m2"] as const)(
      "reads and writes %s through strides",
      async (dtype) => {
        const values = [0, 1, 2, 3, 4, 5, 6];
        const { compute } = dtypes[dtype];
        await subject.gives(cast(strided(data(dtype, values), [3], [-2], 5), compute), [5, 3, 1]);
        await subject.gives(cast(strided(data(compute, values), [3], [-2], 5), dtype), [5, 3, 1]);
      },
    );
  });
}
