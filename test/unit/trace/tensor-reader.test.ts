import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BytesMissing, readTensor } from "../../../engine/trace/tensor-reader";
import { bytesOf, valuesOf } from "../../../kernels/elements";
import { coordinatesOf, elementCount, positionOf } from "../../../kernels/layout";

const SIZE = 48;

/** Layouts that never visit a position twice: strided windows of a 6 × 8 grid, either way round. */
const layouts = fc
  .record({
    row: fc.nat(5),
    column: fc.nat(7),
    rows: fc.integer({ min: 1, max: 6 }),
    columns: fc.integer({ min: 1, max: 8 }),
    step: fc.integer({ min: 1, max: 3 }),
    transposed: fc.boolean(),
  })
  .map(({ row, column, rows, columns, step, transposed }) => {
    const shape = [Math.min(rows, 6 - row), Math.min(columns, Math.ceil((8 - column) / step))];
    const strides = [8, step];
    const offset = row * 8 + column;
    return transposed
      ? { shape: shape.toReversed(), strides: strides.toReversed(), offset }
      : { shape, strides, offset };
  });

function positions(layout) {
  return Array.from({ length: elementCount(layout.shape) }, (_, i) =>
    positionOf(layout, coordinatesOf(layout.shape, i)),
  );
}

/** Applies the writes both to a version chain and to a plain array that models the storage. */
function written(writes) {
  const model = Array.from({ length: SIZE }, () => "uninitialized");
  const contents = new Map();
  let version = { parent: null, region: null };
  let next = 1;
  for (const { layout, kept } of writes) {
    const values = positions(layout).map((position) => {
      model[position] = kept ? next : "dropped";
      return next++;
    });
    version = { parent: version, region: { ...layout, dtype: "int16", itemSize: 2 } };
    contents.set(version, kept ? bytesOf(Int16Array.from(values)) : null);
  }
  return { model, version, source: (link) => contents.get(link) };
}

function outcome(read) {
  try {
    return Array.from(valuesOf(read()));
  } catch (error) {
    if (error instanceof BytesMissing) return error.why;
    throw error;
  }
}

describe("reading a value through a chain of partial writes", () => {
  const kept = fc.nat(5).map((roll) => roll > 0);
  const writes = fc.array(fc.record({ layout: layouts, kept }), { maxLength: 8 });
  const whole = { layout: { shape: [SIZE], strides: [1], offset: 0 }, kept: true };

  test("gives what a plain array would hold, or says what is missing", () => {
    const seen = new Set();
    fc.assert(
      fc.property(fc.boolean(), writes, layouts, (filled, partial, layout) => {
        const { model, version, source } = written(filled ? [whole, ...partial] : partial);
        const held = positions(layout).map((position) => model[position]);
        const expected = ["dropped", "uninitialized"].find((why) => held.includes(why)) ?? held;
        const value = { ...layout, dtype: "int16", version };
        expect(outcome(() => readTensor(value, source))).toEqual(expected);
        seen.add(Array.isArray(expected) ? "values" : expected);
      }),
      { seed: 1, numRuns: 2000 },
    );
    expect(seen.size).toBe(3);
  });

  test("reads the bytes of one dtype as another", () => {
    const { version, source } = written([whole]);
    const value = { shape: [2], strides: [1], offset: 1, dtype: "int32", version };
    expect(outcome(() => readTensor(value, source))).toEqual([3 + 4 * 65536, 5 + 6 * 65536]);
  });
});
