import fc from "fast-check";
import { expect, test } from "vitest";
import { MAX_PICTURE_CELLS, MAX_TILE_CELLS } from "../../../../engine/protocol";
import { firstCut, withCursor } from "../../../../webview/tensor/cut";
import {
  firstCamera,
  isInView,
  layoutOf,
  lengthPx,
  panned,
  pictureWindow,
  tileWindow,
  zoomed,
} from "../../../../webview/tensor/layout";

const NARROW = { width: 276, characters: 11 };
const size = fc.oneof(fc.integer({ min: 1, max: 300 }), fc.integer({ min: 1, max: 1e9 }));
const share = fc.double({ min: 0, max: 1, noNaN: true });
const views = fc
  .record({
    shape: fc.tuple(size, size),
    place: fc.tuple(share, share),
    width: fc.integer({ min: 250, max: 3000 }),
    doublings: fc.nat(30),
    showsValues: fc.boolean(),
  })
  .map(({ shape, place, width, doublings, showsValues }) => {
    const at = shape.map((length, dimension) => Math.floor(place[dimension] * length));
    const cut = withCursor(firstCut(shape), at);
    const camera = { ...firstCamera(cut), showsValues, zoom: 2 ** doublings };
    return { cut, width, layout: layoutOf(cut, camera, { width, characters: 8 }) };
  });

test("any view fits its width and holds the cursor", () => {
  fc.assert(
    fc.property(views, ({ cut, width, layout }) => {
      expect(layout.marginPx + lengthPx(layout.columns)).toBeLessThanOrEqual(width);
      expect(isInView(layout.rows, cut.cursor[0])).toBe(true);
      expect(isInView(layout.columns, cut.cursor[1])).toBe(true);
    }),
  );
});

test("one request covers any view, within the protocol's limits", () => {
  fc.assert(
    fc.property(views, ({ layout }) => {
      const { rows, columns, showsValues } = layout;
      const { window, rowsPerBlock, columnsPerBlock } = showsValues
        ? { window: tileWindow(layout), rowsPerBlock: 1, columnsPerBlock: 1 }
        : pictureWindow(layout);
      const cells =
        Math.ceil(window.rows / rowsPerBlock) * Math.ceil(window.columns / columnsPerBlock);
      expect(cells).toBeLessThanOrEqual(showsValues ? MAX_TILE_CELLS : MAX_PICTURE_CELLS);
      expect(window.row).toBeLessThanOrEqual(rows.first);
      expect(window.column).toBeLessThanOrEqual(columns.first);
      expect(window.row + window.rows).toBeGreaterThan(rows.first + rows.visible - 1e-3);
      expect(window.column + window.columns).toBeGreaterThan(
        columns.first + columns.visible - 1e-3,
      );
    }),
  );
});

test("zooming in keeps its anchor in view, and ends at the values", () => {
  const cut = firstCut([12, 1500, 1500]);
  let camera = firstCamera(cut);
  expect(layoutOf(cut, camera, NARROW).rows.visible).toBe(1500);
  for (let step = 0; step < 12; step++) {
    camera = zoomed(cut, camera, NARROW, 2, { row: 700.5, column: 1203.5 });
    const { rows, columns } = layoutOf(cut, camera, NARROW);
    expect([isInView(rows, 700), isInView(columns, 1203)]).toEqual([true, true]);
  }
  expect(camera.showsValues).toBe(true);
});

test("pans of a pixel add up to whole rows of values", () => {
  const cut = firstCut([100, 100]);
  let camera = { ...firstCamera(cut), showsValues: true };
  const { cellPx } = layoutOf(cut, camera, NARROW).rows;
  for (let pixel = 0; pixel < 3 * cellPx; pixel++) {
    camera = panned(camera, layoutOf(cut, camera, NARROW), 0, 1);
  }
  expect(layoutOf(cut, camera, NARROW).rows.first).toBe(3);
});
