import { expect, test } from "vitest";
import { expressionAt } from "../../extension/debugger/expression-at";

test.each([
  ["y = |x + 1", "x"],
  ["y = x| + 1", "x"],
  ["f(self.we|ight.grad)", "self.weight"],
  ["-self.layers[0]['a'].bi|as", "self.layers[0]['a'].bias"],
  ["x[in|dex]", "index"],
  ["größ|e * 2", "größe"],
  ["model(x).log|its", undefined],
  ["rows[next(order)].da|ta", undefined],
  ["a + | b", undefined],
  ["1e|5", undefined],
  ["ret|urn x", undefined],
])("the expression at the bar of %s is %s", (marked, expected) => {
  expect(expressionAt(marked.replace("|", ""), marked.indexOf("|"))).toBe(expected);
});
