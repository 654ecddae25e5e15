import fc from "fast-check";
import { expect, test } from "vitest";
import { LineMap } from "../../../extension/marks/line-map";

/** One letter stands for a line. */
const mapOf = (ran: string, now: string) => new LineMap([...ran].join("\n"), [...now].join("\r\n"));
const rowsOf = (ran: string, now: string) => [...ran].map((_, i) => mapOf(ran, now).rowOf(i + 1));

test.each([
  ["abc", "abc", [0, 1, 2]],
  ["abc", "XYabc", [2, 3, 4]],
  ["abc", "aXc", [0, null, 2]],
  ["abc", "c", [null, null, 0]],
  ["abcde", "XbYcdZ", [null, 1, 3, 4, null]],
  ["aaa", "aXa", [0, null, 2]],
])("the lines %s, edited to %s, are at %j", (ran, now, rows) => {
  expect(rowsOf(ran, now)).toEqual(rows);
});

test("a statement is no longer intact once a line is added within it", () => {
  const map = mapOf("abcd", "XabYcd");
  expect([map.isIntact(1, 2), map.isIntact(2, 3), map.isIntact(3, 4)]).toEqual([true, false, true]);
});

function longestCommon(a: string, b: string): number {
  if (a === "" || b === "") return 0;
  if (a[0] === b[0]) return 1 + longestCommon(a.slice(1), b.slice(1));
  return Math.max(longestCommon(a.slice(1), b), longestCommon(a, b.slice(1)));
}

test("as many lines as can be keep their marks, in order, and only on their own text", () => {
  const text = fc.stringMatching(/^[a-d]{1,8}$/);
  const property = fc.property(text, text, (ran, now) => {
    const rows = rowsOf(ran, now);
    const kept = rows.filter((row) => row !== null);
    expect(rows.every((row, i) => row === null || now[row] === ran[i])).toBe(true);
    expect(kept).toEqual([...new Set(kept)].sort((a, b) => a - b));
    expect(kept).toHaveLength(longestCommon(ran, now));
  });
  fc.assert(property, { numRuns: 500 });
});

test("the cursor's row leads back to the line as it ran, unless that is new or edited", () => {
  const map = mapOf("abcd", "XaYcd");
  expect([0, 1, 2, 3, 4].map((row) => map.lineOf(row))).toEqual([null, 1, null, 3, 4]);
});

test("an edited line is found below the last line that is unedited", () => {
  expect(mapOf("abcd", "XXaYcd").nearestRowOf(2)).toBe(3);
  expect(mapOf("ab", "Xb").nearestRowOf(1)).toBe(0);
});

test("blank lines and line endings are no edit", () => {
  expect(mapOf("ab", "a b").isEdited).toBe(false);
  expect(mapOf("ab", "aXb").isEdited).toBe(true);
  expect(mapOf("ab", "ba").isEdited).toBe(true);
});
