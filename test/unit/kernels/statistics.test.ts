import { describe, expect, it } from "vitest";
import { type Dtype, dtypeNames } from "../../../kernels/dtype";
import { type Element, encode } from "../../../kernels/elements";
import { computeStatistics } from "../../../kernels/statistics";

function statisticsOf(dtype: Dtype, values: ArrayLike<Element>) {
  return computeStatistics(dtype, encode(dtype, values));
}

describe("computeStatistics", () => {
  it("counts special values, and describes the finite ones", () => {
    const values = [NaN, Infinity, -Infinity, -Infinity, 0, -0, 2 ** -24, -(2 ** -24), -3, 3];
    expect(statisticsOf("float16", values)).toEqual({
      count: 10,
      nanCount: 1,
      positiveInfinityCount: 1,
      negativeInfinityCount: 2,
      zeroCount: 2,
      subnormalCount: 2,
      min: -3,
      max: 3,
      leastMagnitude: 2 ** -24,
      mean: 0,
      std: expect.closeTo(Math.sqrt(18 / 5), 12),
    });
  });

  it.each(dtypeNames.filter((dtype) => dtype !== "bool"))("reads %s", (dtype) => {
    const element = dtype.endsWith("int64") ? BigInt : Number;
    expect(statisticsOf(dtype, [4, 0, 2])).toMatchObject({
      count: 3,
      zeroCount: 1,
      subnormalCount: 0,
      min: element(0),
      max: element(4),
      leastMagnitude: 2,
      mean: 2,
      std: 2,
    });
  });

  it("reads bool", () => {
    expect(statisticsOf("bool", [1, 0, 1, 1])).toMatchObject({
      min: 0,
      max: 1,
      mean: 0.75,
      std: 0.5,
    });
  });

  it("gives null where there are too few values", () => {
    const nothing = { min: null, max: null, leastMagnitude: null, mean: null, std: null };
    expect(statisticsOf("int64", [])).toMatchObject({ count: 0, ...nothing });
    expect(statisticsOf("float32", [NaN, Infinity])).toMatchObject(nothing);
    expect(statisticsOf("float32", [0])).toMatchObject({
      mean: 0,
      leastMagnitude: null,
      std: null,
    });
  });

  it("keeps the spread beside a large mean, over many blocks and gaps", () => {
    const n = 10_001;
    const ramp = Array.from({ length: n }, (_, i) => 1e15 + i);
    const { mean, std, nanCount } = statisticsOf("float64", [...Array(5000).fill(NaN), ...ramp]);
    expect(nanCount).toBe(5000);
    expect(mean).toBe(1e15 + 5000);
    expect(std).toBeCloseTo(Math.sqrt((n * (n + 1)) / 12), 8);
  });

  it("is exact for 64-bit integers that float64 cannot tell apart", () => {
    const top = 2n ** 64n - 1n;
    expect(statisticsOf("uint64", [top - 1n, top, top - 2n])).toMatchObject({
      min: top - 2n,
      max: top,
      mean: 2 ** 64,
      std: 1,
    });
    expect(statisticsOf("int64", [-(2n ** 63n), -5n])).toMatchObject({
      min: -(2n ** 63n),
      max: -5n,
      leastMagnitude: 5,
    });
  });

  it.each([2 ** 1023, 2 ** -1000])("survives float64 values of size %d", (size) => {
    expect(statisticsOf("float64", [-size, size, 0])).toMatchObject({ mean: 0, std: size });
  });
});
