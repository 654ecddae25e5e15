import { expect, test } from "vitest";
import { errorCourse } from "../../../engine/inspect/diff/error-course";
import type { Check } from "../../../engine/protocol";
import type { Op } from "../../../engine/trace/trace";
import { bucketOf, opOf } from "../../../webview/diff/course";
import { logAxis } from "../../../webview/diff/log-axis";

const lanes = [{ id: "cpu", hardware: "", software: false }];

function checkAt(index: number): Check {
  const size = (ulps: number | string) => ({ absolute: 0, ulps });
  if (index === 777) return { verdict: "rounding", added: size(9) };
  if (index === 50_100) return { verdict: "rounding", added: size("Infinity") };
  if (index > 50_100) return { verdict: "diverged", off: "lane", added: size(40) };
  return index < 250 ? { verdict: "unchecked" } : { verdict: "identical", added: size(0.5) };
}

test("100,000 ops fit a small message, and no spike or divergence is lost", () => {
  const ops = Array.from({ length: 100_000 }, (_, index) => {
    return { index, checks: new Map([["cpu", { check: checkAt(index) }]]) } as unknown as Op;
  });
  const course = errorCourse({ ops, lanes }, 1e9, "ulps");
  const [{ added }] = course.tracks;
  expect(JSON.stringify(course).length).toBeLessThan(50_000);
  expect(course.buckets.at(-1)).toEqual({ first: 99_750, last: 99_999 });
  expect(added[0]).toBeNull();
  expect(added[200]).toEqual({ op: 50_100, error: "Infinity" });
  expect(course.firstDivergence).toBe(50_101);
  expect([0, 750, 50_249].map((op) => opOf(course, bucketOf(course, op)))).toEqual([
    0, 777, 50_101,
  ]);
});

test("a log axis ends on powers of ten, and keeps zero and infinity at its ends", () => {
  const axis = logAxis([0, 0.02, 300, Infinity], 4);
  expect(axis.ticks).toEqual([-2, 0, 2, 4]);
  expect([0, 10, Infinity].map(axis.shareOf)).toEqual([0, 0.5, 1]);
  expect(logAxis([0], 2).ticks).toEqual([-1, 0]);
});
