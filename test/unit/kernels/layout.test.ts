import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { dtypes } from "../../../kernels/dtype";
import { encode, valuesOf } from "../../../kernels/elements";
import {
  coordinatesOf,
  elementCount,
  forEachRow,
  isContiguous,
  type Layout,
  positionOf,
  reshapedLayout,
  span,
} from "../../../kernels/layout";

const OFFSET = 300;
const seeded = { seed: 1, numRuns: 1000 };

const layouts = fc
  .array(
    fc.tuple(
      fc.constantFrom(0, 1, 1, 2, 2, 3, 3, 4),
      fc.constantFrom(-6, -2, -1, 0, 1, 1, 2, 3, 4, 6, 12),
    ),
    { maxLength: 4 },
  )
  .map((dims): Layout => ({
    shape: dims.map(([size]) => size),
    strides: dims.map(([, stride]) => stride),
    offset: OFFSET,
  }));

function positions({ shape, strides, offset }: Layout): number[] {
  return shape.reduce(
    (starts, size, dim) =>
      starts.flatMap((start) => Array.from({ length: size }, (_, i) => start + i * strides[dim])),
    [offset],
  );
}

function forAllLayouts(check: (layout: Layout, expected: number[]) => void): void {
  fc.assert(
    fc.property(layouts, (layout) => check(layout, positions(layout))),
    seeded,
  );
}

describe("layouts", () => {
  it("are walked in row-major order", () =>
    forAllLayouts((layout, expected) => {
      const visited: number[] = [];
      forEachRow([layout], ([start], [step], length) => {
        for (let i = 0; i < length; i++) visited.push(start + i * step);
      });
      expect(visited).toEqual(expected);
      expect(expected.map((_, i) => positionOf(layout, coordinatesOf(layout.shape, i)))).toEqual(
        expected,
      );
    }));

  it("know their span, and whether they are contiguous", () =>
    forAllLayouts((layout, expected) => {
      const touched = { start: Math.min(...expected), end: Math.max(...expected) + 1 };
      expect(span(layout)).toEqual(expected.length ? touched : { start: OFFSET, end: OFFSET });
      expect(isContiguous(layout)).toBe(expected.every((position, i) => position === OFFSET + i));
    }));

  it("are reshaped exactly when some strides would do", () =>
    forAllLayouts((layout, expected) => {
      const count = elementCount(layout.shape);
      for (let rows = 1; rows <= count; rows++) {
        if (count % rows !== 0) continue;
        const shape = [1, rows, 1, count / rows];
        const strides = [
          0,
          (expected[count / rows] ?? OFFSET) - OFFSET,
          0,
          (expected[1] ?? OFFSET) - OFFSET,
        ];
        const isPossible = positions({ shape, strides, offset: OFFSET }).every(
          (position, i) => position === expected[i],
        );
        const reshaped = reshapedLayout(layout, shape);
        expect(reshaped && positions(reshaped)).toEqual(isPossible ? expected : null);
      }
    }));

  it.each(["int16", "float32", "float64", "int64"] as const)(
    "read %s at any alignment",
    (dtype) => {
      const aligned = encode(
        dtype,
        Array.from({ length: 2 * OFFSET }, (_, i) => i),
      );
      const shifted = [0, 1, dtypes[dtype].bytes / 2].map((shift) =>
        Uint8Array.from([...Array(shift).fill(0), ...aligned]).subarray(shift),
      );
      forAllLayouts((layout, expected) => {
        for (const bytes of shifted)
          expect(Array.from(valuesOf({ dtype, bytes, ...layout }), Number)).toEqual(expected);
      });
    },
  );
});
