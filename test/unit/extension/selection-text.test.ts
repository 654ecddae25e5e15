import { expect, test } from "vitest";
import { selectionAsScript } from "../../../extension/selection-text";

test.each([
  ["whole lines", "", "    a\n    if a:\n        b", "a\nif a:\n    b"],
  ["a start after the indentation", "    ", "a\n    b", "a\nb"],
  ["a start inside the indentation", "  ", "  a\n    b", "a\nb"],
  ["a start inside a statement", "    x =", " f(a)\n    b", "f(a)\nb"],
  ["tabs and CRLF", "", "\ta\r\n\r\n\tb", "a\r\n\r\nb"],
  ["a comment left of the code", "", "# why\n    a", "# why\na"],
])("a Python selection is dedented: %s", (_, before, text, expected) => {
  expect(selectionAsScript({ text, line: 2, before }, "python")).toBe(`\n\n${expected}`);
});

test("a TypeScript selection is only moved down to its line", () => {
  expect(selectionAsScript({ text: "  a\n  b", line: 1, before: "" }, "typescript")).toBe(
    "\n  a\n  b",
  );
});
