import { describe, expect, test } from "vitest";
import { compareSources } from "../../../engine/inspect/diff/compare";
import { differenceSource } from "../../../engine/inspect/diff/sources";
import { sliced } from "../../../engine/inspect/tensor/ranges";
import { type TensorSource, wholeRanges } from "../../../engine/inspect/tensor-source";
import type { Comparison, Measure } from "../../../engine/protocol";
import type { Dtype } from "../../../kernels/dtype";
import { denseTensor, type Element, encode, valuesOf } from "../../../kernels/elements";
import { elementCount } from "../../../kernels/layout";
import { assertionText } from "../../../webview/diff/wording";

function source(dtype: Dtype, values: Element[], shape = [values.length]): TensorSource {
  const tensor = denseTensor(dtype, shape, encode(dtype, values));
  return { dtype, shape, read: (ranges) => sliced(tensor, ranges) };
}

const f32 = (...values: number[]) => source("float32", values);
const f16 = (...values: number[]) => source("float16", values);
const f64 = (...values: number[]) => source("float64", values);

async function compare(a: TensorSource, b: TensorSource, reference: TensorSource | null = null) {
  return (await compareSources({ a, b, reference })) as Comparison;
}

test("each measure has its own worst element, largest error and histogram", async () => {
  const { sentence, notes, errors, worst } = await compare(f16(1024, 1, 5), f16(1026, 1.25, 5));
  // float16 steps by 1 from 1,024, and by 2^-10 from 1.
  expect(sentence).toBe("2 of 3 elements differ, by at most 2 (2 ULPs).");
  expect(notes).toEqual(["Nearer zero, where a ULP is smaller, they differ by up to 256 ULPs."]);
  expect(worst.absolute.map(({ at }) => at)).toEqual([[0], [1]]);
  expect(worst.ulps.map(({ at }) => at)).toEqual([[1], [0]]);
  expect(worst.relative[0].errors).toEqual({ absolute: 0.25, relative: 0.2, ulps: 256 });
  expect(errors.absolute).toEqual({ largest: 2, histogram: { lowest: -2, counts: [1, 0, 0, 1] } });
});

test("neighbours are 1 ULP apart on both sides of a power of two", async () => {
  const { worst } = await compare(f32(1, 1, 0), f32(1 - 2 ** -24, 1 + 2 ** -23, 2 ** -149));
  expect(worst.ulps.map(({ errors }) => errors.ulps)).toEqual([1, 1, 1]);
});

test("chunks are bounded, and the worst elements are found across them", async () => {
  const shape = [3, 4, 5];
  // 7 and 60 share no factor, so this holds each of 0 to 59 once, with 59 at position 17.
  const values = Array.from({ length: 60 }, (_, i) => (i * 7) % 60);
  const whole = source("int32", values, shape);
  const sizes: number[] = [];
  const read: TensorSource["read"] = (ranges) => {
    sizes.push(elementCount(ranges.map(({ count }) => count)));
    return whole.read(ranges);
  };
  const b = source("int32", Array(60).fill(0), shape);
  const result = await compareSources({ a: { ...whole, read }, b, reference: null }, 3);
  const { differing, worst } = result as Comparison;
  expect(Math.max(...sizes)).toBe(3);
  expect(differing).toBe(59);
  expect(worst.absolute.map(({ a }) => Number(a))).toEqual([
    59, 58, 57, 56, 55, 54, 53, 52, 51, 50,
  ]);
  expect(worst.absolute[0].at).toEqual([0, 3, 2]);
});

test("64-bit integers are compared exactly, also with a float", async () => {
  const big = 2n ** 62n;
  const { worst } = await compare(source("int64", [big + 1n, big]), source("int64", [big, -1n]));
  expect(worst.absolute).toMatchObject([
    { errors: { absolute: "4611686018427387905" } },
    { a: "4611686018427387905", b: "4611686018427387904", errors: { absolute: 1 } },
  ]);
  const mixed = await compare(source("int64", [big + 1n, big]), f64(2 ** 62, 2 ** 62));
  expect(mixed.differing).toBe(1);
});

test("a NaN or an infinity counts where the other side lacks it", async () => {
  const result = await compare(
    f32(NaN, NaN, 1, Infinity, Infinity, 0, 1),
    f32(NaN, 1, -Infinity, -Infinity, Infinity, -0, 1.5),
  );
  expect(result).toMatchObject({
    differing: 4,
    nonFinite: { onlyA: 1, onlyB: 1, unlike: 1 },
    errors: { absolute: { largest: 0.5 } },
    closeness: { failing: 4, tolerances: [] },
  });
  expect(result.worst.absolute.map(({ at }) => at[0])).toEqual([1, 2, 3, 6]);
  expect(result.notes).toContain("One has 0 and the other -0 in 1 element.");
  expect(JSON.parse(JSON.stringify(result))).toEqual(result);
});

test("an overflow that both share is named, and does not hide which side is nearer", async () => {
  const reference = f64(90_000, 1);
  const shared = await compare(f16(Infinity, 1), f16(Infinity, 1), reference);
  expect(shared.notes).toEqual([
    "Both overflow in 1 element: the reference exceeds float16's largest value, 65,504.",
  ]);
  expect(shared.worst.ulps[0].ulpsOff).toEqual({ a: "overflow", b: "overflow" });
  const { nearness } = await compare(f16(Infinity, 1.5), f16(Infinity, 1.25), reference);
  expect(nearness).toEqual({
    nearer: "b",
    a: { largest: 0.5, nearerIn: 0 },
    b: { largest: 0.25, nearerIn: 1 },
  });
});

test("different dtypes are compared by value, in ULPs of the narrower", async () => {
  const { notes, errors } = await compare(f32(1 + 2 ** -9), source("bfloat16", [1]));
  expect(errors.ulps.largest).toBe(0.25);
  expect(notes).toEqual(["A is float32 and B is bfloat16. ULPs are bfloat16's."]);
});

test("scalars and empty tensors can be compared", async () => {
  const scalars = await compare(source("int8", [3], []), source("int8", [5], []));
  expect(scalars.sentence).toBe("1 of 1 element differs, by 2.");
  const empty = source("float32", [], [0, 3]);
  expect((await compare(empty, empty)).sentence).toBe("A and B are both empty.");
});

test.each([
  [[3, 2], /A is \[2, 3\] and B is \[3, 2\]\. One may be a transpose/],
  [[2, 1, 3], /size 1/],
  [[6], /Only tensors of one shape/],
])("the shapes [2, 3] and %j are refused", async (shape, message) => {
  const values = [1, 2, 3, 4, 5, 6];
  const result = await compare(source("int8", values, [2, 3]), source("int8", values, shape));
  expect(result).toEqual({ unavailable: expect.stringMatching(message) });
});

test.each<[Measure, number]>([
  ["absolute", -0.25],
  ["relative", -0.2],
  ["ulps", -256],
])("the %s difference keeps its sign, and shows a lone NaN or infinity", (measure, expected) => {
  const [a, b] = [f16(1, NaN, NaN, Infinity, 1), f16(1.25, NaN, 1, Infinity, Infinity)];
  const difference = differenceSource(a, b, measure).read(wholeRanges([5]));
  expect(Array.from(valuesOf(difference))).toEqual([expected, 0, NaN, 0, -Infinity]);
});

describe("the tolerance that passes |a - b| <= atol + rtol * |b|", () => {
  test.each<[string, TensorSource, TensorSource, string[]]>([
    ["is the default where that does", f32(1), f32(1 + 2 ** -20), ["a, b, rtol=1.3e-6, atol=1e-5"]],
    [
      "raises either bound",
      f32(1003),
      f32(1000),
      ["a, b, rtol=0.005, atol=1e-5", "a, b, rtol=1.3e-6, atol=5"],
    ],
    ["raises only atol beside a zero", f32(0.03), f32(0), ["a, b, rtol=1.3e-6, atol=0.05"]],
    [
      "allows for shared NaNs and two dtypes",
      f32(NaN),
      f16(NaN),
      ["a, b, rtol=0.001, atol=1e-5, equal_nan=True, check_dtype=False"],
    ],
    [
      "widens a difference that float16 cannot hold",
      f16(60_000),
      f16(-60_000),
      ["a.double(), b.double(), rtol=0.001, atol=200000"],
    ],
    ["is whole for integers", source("int32", [7]), source("int32", [5]), ["a, b, rtol=0, atol=2"]],
  ])("%s", async (_, a, b, calls) => {
    const { closeness } = await compare(a, b);
    expect(closeness.tolerances.map((one) => assertionText(closeness, one, "python"))).toEqual(
      calls.map((call) => `torch.testing.assert_close(${call})`),
    );
  });
});
