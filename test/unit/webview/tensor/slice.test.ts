import fc from "fast-check";
import { expect, test } from "vitest";
import {
  coordinatesOf,
  cursorCell,
  firstCut,
  sliceOf,
  withAxis,
  withCursor,
  withSlice,
} from "../../../../webview/tensor/cut";
import { parseSlice } from "../../../../engine/protocol/parse-slice";
import { indexAt, sliceText } from "../../../../webview/tensor/slice";

function indicesOf(text: string, shape: number[]) {
  return parseSlice(text, shape).ranges.map((range) =>
    Array.from({ length: range.count }, (_, position) => indexAt(range, position)),
  );
}

// What Python gives for list(range(10))[text].
test.each([
  ["::2", [0, 2, 4, 6, 8]],
  ["::-1", [9, 8, 7, 6, 5, 4, 3, 2, 1, 0]],
  ["-3:", [7, 8, 9]],
  ["1:-1:3", [1, 4, 7]],
  ["8:2:-2", [8, 6, 4]],
  ["-100:100", [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]],
  ["5::-3", [5, 2]],
  [":-8:-4", [9, 5]],
  ["3:4", [3]],
  ["::99", [0]],
  ["-1", [9]],
])("%s selects what it does in Python", (text, expected) => {
  expect(indicesOf(text, [10])).toEqual([expected]);
});

test.each(["..., 1", "[:, :, 1]", "x[..., -3]", " 0:2 , ... , 1, "])(
  "%s ends in an index",
  (text) => {
    expect(indicesOf(text, [2, 3, 4])).toEqual([[0, 1], [0, 1, 2], [1]]);
    expect(parseSlice(text, [2, 3, 4]).dropped).toEqual([2]);
  },
);

test.each([
  ["0, 0, 0", /tensor has 2 dimensions/],
  ["..., ...", /only once/],
  ["0, 3", /Index 3 is outside dimension 1, whose size is 3/],
  ["-3", /Index -3 is outside dimension 0/],
  ["::0", /step cannot be zero/],
  ["1:1", /selects nothing/],
  ["0.5", /Cannot read "0.5"/],
  ["1:2:3:4", /Cannot read/],
  [", 1", /Dimension 0 is blank/],
])("%s is refused with a reason", (text, reason) => {
  expect(() => parseSlice(text, [2, 3])).toThrow(reason);
});

test("a slice's text reads back as the same slice", () => {
  const index = fc.nat(11);
  fc.assert(
    fc.property(index, index, fc.integer({ min: 1, max: 5 }), (from, to, stride) => {
      const step = to < from ? -stride : stride;
      const count = Math.floor((to - from) / step) + 1;
      const slice = { ranges: [{ start: from, step: count === 1 ? 1 : step, count }], dropped: [] };
      expect(parseSlice(sliceText(slice, [12]), [12])).toEqual(slice);
    }),
  );
});

test("the first axes are the last two dimensions that are longer than one", () => {
  expect(firstCut([2, 3, 4])).toMatchObject({ rowAxis: 1, columnAxis: 2 });
  expect(firstCut([8, 5, 1, 1])).toMatchObject({ rowAxis: 0, columnAxis: 1 });
  expect(firstCut([])).toMatchObject({ rowAxis: null, columnAxis: null });
});

test("a dimension that stops being an axis is indexed at the cursor", () => {
  const cut = withAxis(withCursor(firstCut([2, 3, 4]), [1, 2, 3]), "rowAxis", 0);
  expect(sliceText(sliceOf(cut), cut.shape)).toBe(":, 2, :");
  expect(withAxis(cut, "rowAxis", 2)).toMatchObject({ rowAxis: 2, columnAxis: 0 });
});

test("cells follow a reversed slice, which widens for an element that it skips", () => {
  const cut = withSlice(firstCut([10, 10]), parseSlice("::-3, 4:", [10, 10]));
  expect(coordinatesOf(cut, { row: 1, column: 2 })).toEqual([6, 6]);
  expect(cursorCell(withCursor(cut, [3, 9]))).toEqual({ row: 2, column: 5 });
  expect(sliceText(sliceOf(withCursor(cut, [4, 9])), cut.shape)).toBe(":, 4:");
});
