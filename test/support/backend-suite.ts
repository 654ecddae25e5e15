import { describe, expect, it } from "vitest";
import { dtypeNames, dtypes } from "../../kernels/dtype";
import { decode, encode } from "../../kernels/elements";
import type { Backend } from "../../kernels/primitives";
import { describeCasts } from "./backend-suite-casts";
import { type Abilities, expectValues, Subject } from "./backend-suite-context";
import {
  cast,
  constant,
  data,
  fold,
  iota,
  map,
  randomValues,
  rawData,
  reshape,
  specialValues,
  strided,
  viewOf,
} from "./backend-suite-graphs";
import { describeMaps } from "./backend-suite-maps";
import { describeMovement } from "./backend-suite-movement";
import { describeTotals } from "./backend-suite-totals";

function describeLeaves(subject: Subject): void {
  const stored = dtypeNames.filter((dtype) => subject.abilities.float64 || dtype !== "float64");

  it.each(stored)("returns %s data as it is", async (dtype) => {
    const values = randomValues(dtype, 7, 18);
    await subject.gives(data(dtype, values), values);
    await subject.gives(data(dtype, []), []);
  });

  it.each(subject.all)("returns %s constants", async (dtype) => {
    const values = specialValues(dtype);
    const results = await (
      await subject.backend()
    ).run(values.map((value) => constant(dtype, value).node));
    expectValues(
      results.flatMap((bytes) => Array.from(decode(dtype, bytes))),
      values,
    );
  });

  it("rounds a float32 constant", async () => {
    await subject.gives(constant("float32", 0.1), [Math.fround(0.1)]);
    await subject.gives(constant("float32", 1e39), [Infinity]);
    await subject.gives(map("eq", data("float32", [0.1]), constant("float32", 0.1, [1])), [1]);
  });

  it.each([0, 1, 5, 70_001])("counts to %i", (length) =>
    subject.gives(
      iota(length),
      Array.from({ length }, (_, i) => i),
    ),
  );

  it("reads unaligned data, and leaves it alone", async () => {
    const bytes = Uint8Array.of(9, ...encode("float32", [1, 2, 3]), 9);
    const before = bytes.slice();
    await subject.gives(map("neg", rawData("float32", [3], bytes.subarray(1, 13))), [-1, -2, -3]);
    expect(bytes).toEqual(before);
  });

  it("lets a failed read through, and runs again", async () => {
    const failure = new Error("The bytes were dropped.");
    const read = (): never => {
      throw failure;
    };
    const dropped = viewOf({ kind: "data", dtype: "int32", shape: [2], read });
    await expect(subject.run(map("add", iota(2), dropped))).rejects.toBe(failure);
    await subject.gives(map("add", iota(2), iota(2)), [0, 2]);
  });
}

function describeGraphs(subject: Subject): void {
  it("returns several outputs, some shared, repeated or read again", async () => {
    const x = data("int32", [1, 2, 3]);
    const square = map("mul", x, x);
    const mirrored = map("sub", square, strided(square, [3], [-1], 2));
    const outputs = [mirrored, square, x, cast(map("lt", x, square), "int32"), square];
    const results = await (await subject.backend()).run(outputs.map(({ node }) => node));
    const values = results.map((bytes) => Array.from(decode("int32", bytes)));
    expect(values).toEqual([
      [-8, 0, 8],
      [1, 4, 9],
      [1, 2, 3],
      [0, 1, 1],
      [1, 4, 9],
    ]);
    expect(await (await subject.backend()).run([])).toEqual([]);
  });

  it("computes each node of a deep, shared chain once", async () => {
    let [previous, current] = [data("int64", [0n, 1n]), data("int64", [1n, 1n])];
    for (let step = 1; step < 90; step++)
      [previous, current] = [current, map("add", previous, current)];
    // The 90th and 91st Fibonacci numbers.
    await subject.gives(current, [2880067194370816120n, 4660046610375530309n]);
  });

  it("takes more inputs than a shader can bind", async () => {
    const inputs = Array.from({ length: 40 }, (_, i) => data("int32", [i, 1]));
    await subject.gives(
      inputs.reduce((sum, input) => map("add", sum, input)),
      [780, 40],
    );
  });

  it("feeds a reduction back into a map", async () => {
    const x = data("float32", [1, 5, 2, -7, -3, -4], [2, 3]);
    const greatest = fold("reduce", "max", reshape(x, [2, 3, 1]));
    await subject.gives(map("sub", x, strided(greatest, [2, 3], [1, 0])), [-4, 0, -3, -4, 0, -1]);
  });

  it.each([1, 3, 4, 15, 17, 255, 257, 4099])("returns exactly %i elements", async (length) => {
    const numbers = iota(length);
    const outputs = [map("le", numbers, numbers), cast(numbers, "int16"), map("neg", numbers)];
    const results = await (await subject.backend()).run(outputs.map(({ node }) => node));
    expect(results.map((bytes) => bytes.length)).toEqual(
      outputs.map(({ node }) => length * dtypes[node.dtype].bytes),
    );
    expect(results[0].every((flag) => flag === 1)).toBe(true);
    expect(decode("int32", results[2])[length - 1]).toBe(1 - length);
  });

  it("keeps overlapping runs apart, and repeats their bits", async () => {
    const backend = await subject.backend();
    const totals = [1, 2, 3].map(
      (seed) =>
        fold("reduce", "sum", data("float32", randomValues("float32", 9000, seed), [1, 9000, 1]))
          .node,
    );
    const together = await Promise.all(totals.map((node) => backend.run([node])));
    expect(together[0]).not.toEqual(together[1]);
    for (const [i, node] of totals.entries())
      expect(await backend.run([node])).toEqual(together[i]);
  });
}

/** The contract of the primitives, as one suite for every back end. */
export function describeBackend(
  name: string,
  getBackend: () => Promise<Backend>,
  abilities: Abilities,
): void {
  let backend: Promise<Backend> | undefined;
  const subject = new Subject(() => (backend ??= getBackend()), abilities);
  describe(name, () => {
    describe("leaves", () => describeLeaves(subject));
    describe("graphs", () => describeGraphs(subject));
    describeMaps(subject);
    describeCasts(subject);
    describeTotals(subject);
    describeMovement(subject);
  });
}
