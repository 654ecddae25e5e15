import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../support/runs";
import { type Written, WrittenTrace } from "../../support/written-trace";

const scratch = scratchFolder();

const floats = (...values): Written => ({ dtype: "float32", shape: [values.length], values });
const longs = (...values): Written => ({
  dtype: "int64",
  shape: [values.length],
  values: values.map(BigInt),
});

/** The verdict that both lanes give on the recorded results. */
async function verdictOf(name, input: Written, rest, ...results: Written[]) {
  const trace = new WrittenTrace(scratch.fresh());
  const args = rest.map((argument) => (argument?.values ? trace.tensor(argument) : argument));
  trace.op(`aten.${name}`, [trace.tensor(input), ...args], ...results);
  const [{ reference, cpu }] = await trace.check();
  expect(cpu.verdict).toBe(reference.verdict);
  if (reference.verdict === "diverged") expect(reference.off).toBe("recorded");
  return reference.verdict;
}

const x = floats(5, 2, 5, 1, 2);

describe("sort", () => {
  const inOrder = floats(1, 2, 2, 5, 5);

  test.each([
    ["the stable order", [3, 1, 4, 0, 2], "identical"],
    ["another order among equals", [3, 4, 1, 2, 0], "rounding"],
    ["a repeated pick", [3, 1, 1, 0, 2], "diverged"],
    ["indices that lead to other values", [1, 3, 4, 0, 2], "diverged"],
    ["an index that is right only in 32 bits", [3, 1, 4, 0, 2 ** 32 + 2], "diverged"],
  ])("%s", async (_, indices, verdict) => {
    expect(await verdictOf("sort.default", x, [], inOrder, longs(...indices))).toBe(verdict);
  });

  test.each([
    [true, "diverged"],
    [false, "rounding"],
  ])("with stable=%s, another order among equals is %s", async (stable, verdict) => {
    const indices = longs(3, 4, 1, 2, 0);
    expect(await verdictOf("sort.stable", x, [stable], inOrder, indices)).toBe(verdict);
  });

  test("the two zeros are equals, and so are NaNs", async () => {
    const results = [floats(-0, 0, NaN, NaN), longs(2, 1, 3, 0)];
    expect(await verdictOf("sort.default", floats(NaN, 0, -0, NaN), [], ...results)).toBe(
      "rounding",
    );
  });
});

describe("topk", () => {
  test.each([
    ["another of the equals at the cut", true, [5, 5, 2], [2, 0, 4], "rounding"],
    ["any order, if none was asked for", false, [2, 5, 5], [4, 0, 2], "rounding"],
    ["a wrong order", true, [2, 5, 5], [4, 0, 2], "diverged"],
    ["a smaller element", false, [5, 5, 1], [0, 2, 3], "diverged"],
    ["a repeated pick", true, [5, 5, 2], [0, 0, 1], "diverged"],
  ])("%s", async (_, sorted, values, indices, verdict) => {
    const results = [floats(...values), longs(...indices)];
    expect(await verdictOf("topk.default", x, [3, 0, true, sorted], ...results)).toBe(verdict);
  });
});

describe("a single pick", () => {
  test.each([
    [0, "identical"],
    [2, "rounding"],
    [1, "diverged"],
  ])("index %i of the maximum is %s", async (index, verdict) => {
    expect(await verdictOf("argmax.default", x, [0, true], longs(index))).toBe(verdict);
    expect(await verdictOf("max.dim", x, [0, true], floats(5), longs(index))).toBe(verdict);
  });

  test("an index outside the tensor is no pick, even where the maximum is 0", async () => {
    expect(await verdictOf("argmax.default", floats(0, -1), [0, true], longs(7))).toBe("diverged");
  });

  test.each([
    [1, "rounding"],
    [0, "diverged"],
  ])("index %i of the median is %s", async (index, verdict) => {
    const results = [floats(2), longs(index)];
    expect(await verdictOf("median.dim", x, [0, true], ...results)).toBe(verdict);
    expect(await verdictOf("kthvalue.default", x, [3, 0, true], ...results)).toBe(verdict);
  });

  test.each([
    [[0, 0, 0, 0, 0], "rounding"],
    [[2, 2, 2, 2, 2], "diverged"],
  ])("a running maximum at %j is %s", async (indices, verdict) => {
    const results = [floats(5, 5, 5, 5, 5), longs(...indices)];
    expect(await verdictOf("cummax.default", x, [0], ...results)).toBe(verdict);
  });
});

describe("an assignment with a repeated index", () => {
  const args = [0, longs(0, 0, 1), floats(7, 8, 9)];

  test.each([
    ["either write may stay", [7, 9, 0], "rounding"],
    ["the other elements are still judged", [8, 7, 0], "diverged"],
  ])("%s", async (_, values, verdict) => {
    expect(await verdictOf("scatter.src", floats(0, 0, 0), args, floats(...values))).toBe(verdict);
  });
});
