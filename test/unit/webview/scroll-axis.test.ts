import fc from "fast-check";
import { expect, test } from "vitest";
import { ScrollAxis } from "../../../webview/controls/scroll-axis";

const VISIBLE = 8;
/** Chromium lays out no element longer than this. */
const BROWSER_LIMIT_PX = 2 ** 25;

const itemsOfAnyList = fc
  .integer({ min: 1, max: 2 ** 40 })
  .chain((count) => fc.tuple(fc.constant(count), fc.integer({ min: 0, max: count - 1 })));

test("any item can be shown, and stays in view when the scroll bar follows in whole pixels", () => {
  const property = fc.property(itemsOfAnyList, ([count, item]) => {
    const axis = new ScrollAxis(count, VISIBLE, 18);
    const first = axis.showing(0, item);
    const settled = axis.afterScroll(first, Math.round(axis.offsetOf(first)));
    expect(item).toBeGreaterThanOrEqual(settled);
    expect(item).toBeLessThan(settled + VISIBLE);
    expect(axis.travel).toBeLessThan(BROWSER_LIMIT_PX);
  });
  fc.assert(property, { seed: 1 });
});

test("the scroll bar's end shows the last item of a very long list", () => {
  const axis = new ScrollAxis(1e9, VISIBLE, 18);
  expect(axis.afterScroll(0, axis.travel)).toBe(1e9 - VISIBLE);
});
