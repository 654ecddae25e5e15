import { expect, test } from "vitest";
import { colouringOf, extentOf, scaleOf } from "../../../../webview/tensor/colour-scale";
import { exponentAxis } from "../../../../webview/tensor/exponent-axis";

test("signed data is centred on zero, and other data spans its extent", () => {
  expect([-1, 0, 4].map(scaleOf({ min: -1, max: 4 }, false).shareOf)).toEqual([0.375, 0.5, 1]);
  expect([2, 3, 4].map(scaleOf({ min: 2, max: 4 }, false).shareOf)).toEqual([0, 0.5, 1]);
});

test("a log scale gives each doubling the same room, and tells the least value from zero", () => {
  expect([1, 4, 16].map(scaleOf({ min: 1, max: 16 }, true).shareOf)).toEqual([0, 0.5, 1]);
  const signed = scaleOf({ min: -8, max: 8 }, true, 1);
  expect([-8, -1, 0, 1, 8].map(signed.shareOf)).toEqual([0, 0.375, 0.5, 0.625, 1]);
});

test("the ends of float64 have colours", () => {
  const { MAX_VALUE, MIN_VALUE } = Number;
  for (const logarithmic of [false, true]) {
    const huge = scaleOf({ min: -MAX_VALUE, max: MAX_VALUE }, logarithmic, MIN_VALUE);
    expect([-MAX_VALUE, 0, MAX_VALUE].map(huge.shareOf)).toEqual([0, 0.5, 1]);
  }
});

test("the sequential ramp is viridis", () => {
  const { colourOf } = colouringOf(scaleOf({ min: 0, max: 1 }, false), true);
  expect([colourOf(0), colourOf(1)]).toEqual([
    [0x44, 0x01, 0x54],
    [0xfd, 0xe7, 0x25],
  ]);
});

test("an extent leaves out NaN and the infinities", () => {
  expect(extentOf([NaN, 3, -Infinity, -2])).toEqual({ min: -2, max: 3 });
  expect(extentOf([NaN, Infinity])).toBeNull();
});

// The limits are IEEE 754's, for binary16 and binary64.
test("float16's limits are drawn to scale", () => {
  const limits = { subnormal: 2 ** -24, normal: 2 ** -14, max: 65_504 };
  const axis = exponentAxis({ lowest: 0, counts: [1] }, limits);
  expect(axis.breaks).toEqual([]);
  expect(axis.limits?.normal).toBe(axis.shareOf(-14));
  expect(axis.limits?.max).toBeCloseTo(axis.shareOf(16), 3);
});

test("float64's limits lie beyond breaks, so that the data has room", () => {
  const limits = { subnormal: 2 ** -1074, normal: 2 ** -1022, max: Number.MAX_VALUE };
  const axis = exponentAxis({ lowest: -10, counts: Array(12).fill(1) }, limits);
  expect(axis.shareOf(2) - axis.shareOf(-10)).toBeGreaterThan(0.5);
  expect(axis.limits?.normal).toBeLessThan(axis.breaks[0]);
  expect(axis.limits?.max).toBeGreaterThan(axis.breaks[1]);
});
