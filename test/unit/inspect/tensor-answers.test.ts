import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { wholeRanges } from "../../../engine/inspect/tensor-source";
import { CHUNK_ELEMENTS, Chunks } from "../../../engine/inspect/tensor/chunks";
import { figuresOf } from "../../../engine/inspect/tensor/figures";
import { pictureOf } from "../../../engine/inspect/tensor/plane";
import { tensorDetail } from "../../../engine/inspect/tensors";
import { Blobs } from "../../../engine/trace/blobs";
import { dtypeNames, integerRange, isFloat } from "../../../kernels/dtype";
import { bytesOf, holdsBigInts } from "../../../kernels/elements";
import { denseLayout, elementCount } from "../../../kernels/layout";
import { askedTrace } from "../../support/asked-trace";

const { folder, scratch, write, view, dense, ask } = askedTrace();
const RUNS = { seed: 7, numRuns: 400 };
const EVERYTHING = { row: 0, column: 0, rows: 1e6, columns: 1e6 };

const labelled = (rows) => Object.fromEntries(rows.map(({ label, text }) => [label, text]));
const count = (length: number) => Array.from({ length }, (_, i) => i);
const matrix = (shape) => ({ ranges: wholeRanges(shape), rowAxis: 0, columnAxis: 1 });

/** Values that the dtype holds exactly. */
function elementsOf(dtype) {
  if (isFloat(dtype)) {
    const infinities = dtype === "float8_e4m3fn" ? [] : [Infinity, -Infinity];
    return fc.constantFrom(0, 0.25, -0.5, 1, 1.5, -3, 6, -96, 224, NaN, ...infinities);
  }
  const { min, max } = integerRange(dtype);
  const integers = fc.bigInt({ min, max });
  return holdsBigInts(dtype) ? integers : integers.map(Number);
}

/** Every index of the ranges, in row-major order. */
function indicesOf(ranges) {
  return ranges.reduce(
    (all, { start, step, count: length }) =>
      all.flatMap((index) => count(length).map((i) => [...index, start + i * step])),
    [[]],
  );
}

/** Strides of 0 expand, and strides out of order transpose. Some are patched by a later write. */
const tensors = fc
  .record({
    dtype: fc.constantFrom(...dtypeNames),
    dims: fc.array(fc.tuple(fc.constantFrom(0, 1, 2, 3, 3, 4, 5, 5), fc.nat(6)), { maxLength: 4 }),
    offset: fc.nat(3),
    isPatched: fc.boolean(),
  })
  .chain(({ dtype, dims, offset, isPatched }) => {
    const length = dims.reduce((end, [size, stride]) => end + size * stride, offset + 4);
    const storages = fc.array(elementsOf(dtype), { minLength: length, maxLength: length });
    return storages.map((storage) => {
      const shape = dims.map(([size]) => size);
      const strides = dims.map(([, stride]) => stride);
      let version = write(dtype, storage);
      const held = [...storage];
      if (isPatched) {
        [held[1], held[3]] = [storage[0], storage[2]];
        version = write(
          dtype,
          [held[1], held[3]],
          { shape: [2], strides: [2], offset: 1 },
          version,
        );
      }
      const at = (index) => held[index.reduce((sum, i, dim) => sum + i * strides[dim], offset)];
      return { dtype, shape, at, value: view(dtype, { shape, strides, offset }, version) };
    });
  });

function rangesIn(size: number) {
  if (size === 0) return fc.constant({ start: 0, step: 1, count: 0 });
  return fc.tuple(fc.nat(size - 1), fc.constantFrom(1, 1, 2, -1, -2)).map(([start, step]) => {
    const reach = step > 0 ? size - 1 - start : start;
    return { start, step, count: Math.floor(reach / Math.abs(step)) + 1 };
  });
}

const slices = tensors.chain((tensor) =>
  fc.tuple(...tensor.shape.map(rangesIn)).map((ranges) => ({ ...tensor, ranges })),
);

/** A plane and a window, with the rows of elements that they select. */
const planes = slices.chain((tensor) =>
  fc
    .record({
      axes: fc.shuffledSubarray([...count(tensor.shape.length), null, null], {
        minLength: 2,
        maxLength: 2,
      }),
      window: fc.record({ row: fc.nat(1), column: fc.nat(1), rows: fc.nat(6), columns: fc.nat(6) }),
    })
    .map(({ axes, window }) => {
      const ranges = tensor.ranges.map((range, dim) =>
        axes.includes(dim) ? range : { ...range, count: Math.min(range.count, 1) },
      );
      const isEmpty = tensor.shape.includes(0);
      const along = (axis) => count(isEmpty ? 0 : axis === null ? 1 : ranges[axis].count);
      const rows = along(axes[0]).slice(window.row, window.row + window.rows);
      const columns = along(axes[1]).slice(window.column, window.column + window.columns);
      const cell = (steps) =>
        tensor.at(
          ranges.map(({ start, step }, dim) => start + step * (steps[axes.indexOf(dim)] ?? 0)),
        );
      const grid = rows.map((row) => columns.map((column) => cell([row, column])));
      const plane = { ranges, rowAxis: axes[0], columnAxis: axes[1] };
      return { ...tensor, plane, window, grid, width: columns.length };
    }),
);

function textOf(element, dtype) {
  if (dtype === "bool") return String(element === 1);
  return String(element).replace("Infinity", "inf");
}

function naivePicture(grid, width, rowsPerBlock, columnsPerBlock) {
  const rows = Math.ceil(grid.length / rowsPerBlock);
  const columns = Math.ceil(width / columnsPerBlock);
  const blocks = indicesOf(wholeRanges([rows, columns])).map(([row, column]) =>
    grid
      .slice(row * rowsPerBlock, (row + 1) * rowsPerBlock)
      .flatMap((line) => line.slice(column * columnsPerBlock, (column + 1) * columnsPerBlock))
      .map(Number),
  );
  const greatest = (block) =>
    block.filter(Number.isFinite).reduce((a, b) => (Math.abs(a) >= Math.abs(b) ? a : b), NaN);
  const marksOf = (block) =>
    block.includes(NaN) + 2 * block.includes(Infinity) + 4 * block.includes(-Infinity);
  const numbers = Float64Array.from(blocks, greatest);
  return { rows, columns, numbers, marks: Uint8Array.from(blocks, marksOf) };
}

describe("against a naive reader, for every dtype and layout", () => {
  test("a tile has the exact elements", () =>
    fc.assert(
      fc.asyncProperty(planes, async ({ value, dtype, plane, window, grid, width }) => {
        expect(await ask("tile", value, { plane, window })).toEqual({
          rows: grid.length,
          columns: width,
          texts: grid.flat().map((element) => textOf(element, dtype)),
          numbers: Float64Array.from(grid.flat(), Number),
        });
      }),
      RUNS,
    ));

  test("a picture keeps each block's outlier and its marks", () => {
    const sizes = fc.integer({ min: 1, max: 3 });
    return fc.assert(
      fc.asyncProperty(planes, sizes, sizes, async (cut, rowsPerBlock, columnsPerBlock) => {
        const { value, plane, window, grid, width } = cut;
        const picture = await ask("picture", value, {
          plane,
          window,
          rowsPerBlock,
          columnsPerBlock,
        });
        expect(picture).toEqual(naivePicture(grid, width, rowsPerBlock, columnsPerBlock));
      }),
      RUNS,
    );
  });

  test("the figures count what the view holds, not what its storage holds", () =>
    fc.assert(
      fc.asyncProperty(tensors, async ({ value, dtype, shape, at }) => {
        const all = indicesOf(wholeRanges(shape)).map(at);
        const finite = all.filter((x) => Number.isFinite(Number(x))).sort((a, b) => Number(a - b));
        const figures = await ask("figures", value);
        const shown = labelled(figures.statistics);
        expect(figures.nonFiniteCount).toBe(all.length - finite.length);
        expect(shown.min).toBe(finite.length ? textOf(finite[0], dtype) : undefined);
        expect(shown.max).toBe(finite.length ? textOf(finite.at(-1), dtype) : undefined);
        expect(tensorDetail(folder, value).statistics).toEqual(figures.statistics);

        // Times four, every magnitude is an integer, whose length in bits gives its exponent.
        const magnitudes = finite.map((x) => Math.abs(Number(x)) * 4).filter((x) => x > 0);
        const exponents = magnitudes.map((x) => BigInt(x).toString(2).length - 3);
        const { lowest, counts } = figures.exponents;
        const listed = counts.flatMap((times, i) => count(times).map(() => lowest + i));
        expect(listed).toEqual(exponents.sort((a, b) => a - b));
      }),
      RUNS,
    ));

  test("jumping visits every NaN and infinity in order, and wraps round", () =>
    fc.assert(
      fc.asyncProperty(tensors, fc.boolean(), async ({ value, shape, at }, backwards) => {
        const found = indicesOf(wholeRanges(shape)).filter((i) => !Number.isFinite(Number(at(i))));
        if (backwards) found.reverse();
        let after = null;
        for (const expected of [...found, found[0] ?? null]) {
          after = await ask("nextNonFinite", value, { after, backwards });
          expect(after).toEqual(expected);
        }
      }),
      RUNS,
    ));

  test("a copied slice lists the exact elements", () =>
    fc.assert(
      fc.asyncProperty(slices, async ({ value, dtype, ranges, at }) => {
        const text = await ask("sliceText", value, { ranges, dropped: [] });
        const expected = indicesOf(ranges).map((index) => textOf(at(index), dtype));
        expect(text.replaceAll("Infinity", "inf").match(/[^\s,[\]]+/g) ?? []).toEqual(expected);
      }),
      RUNS,
    ));
});

test("chunks are bounded, and follow one another in row-major order", () => {
  fc.assert(
    fc.property(
      fc.array(fc.nat(5), { maxLength: 4 }),
      fc.integer({ min: 1, max: 40 }),
      (shape, limit) => {
        const chunks = new Chunks(shape, limit);
        const parts = count(chunks.count).map((i) => indicesOf(chunks.at(i)));
        expect(parts.flat()).toEqual(indicesOf(wholeRanges(shape)));
        parts.forEach((part, i) => {
          expect(part.length).toBeLessThanOrEqual(limit);
          expect(chunks.indexOf(part.at(-1))).toBe(i);
        });
      },
    ),
    RUNS,
  );
});

describe("an element's bits", () => {
  test.each([
    ["float16", 65504, "65504", ["0", "11110", "1111111111"]],
    ["bfloat16", -1.5, "-1.5", ["1", "01111111", "1000000"]],
    ["float8_e4m3fn", 448, "448", ["0", "1111", "110"]],
    ["float8_e5m2", -Infinity, "-inf", ["1", "11111", "00"]],
    ["float32", 0.1, "0.1", ["0", "01111011", "10011001100110011001101"]],
    ["float64", -0, "-0", ["1", "0".repeat(11), "0".repeat(52)]],
    ["int64", -(2n ** 63n) + 1n, "-9223372036854775807", [`1${"0".repeat(62)}1`]],
    ["uint64", 2n ** 64n - 1n, "18446744073709551615", ["1".repeat(64)]],
    ["bool", 1, "true", ["00000001"]],
  ])("%s", async (dtype, element, text, bits) => {
    const detail = await ask("element", dense(dtype, [2], [0, element]), { at: [1] });
    expect([detail.text, detail.fields.map((field) => field.bits)]).toEqual([text, bits]);
  });
});

test.each([
  ["float16", -24, -14, 65504],
  ["float32", -149, -126, 3.4028234663852886e38],
  ["float64", -1074, -1022, Number.MAX_VALUE],
])("the histogram of %s reaches its limits", async (dtype, least, normal, max) => {
  const limits = { subnormal: 2 ** least, normal: 2 ** normal, max };
  const values = [0, -0, -limits.subnormal, limits.normal - limits.subnormal, limits.normal, max];
  const figures = await ask("figures", dense(dtype, [6], values));
  const { lowest, counts } = figures.exponents;
  expect(figures.limits).toEqual(limits);
  const exponents = counts.flatMap((times, i) => count(times).map(() => lowest + i));
  expect(exponents).toEqual([least, normal - 1, normal, 1 - normal]);
});

test("a slice is copied with a row on each line, and without its dropped dimensions", async () => {
  const value = dense("float32", [1, 2, 2], [0.1, -0, -Infinity, NaN]);
  const text = await ask("sliceText", value, { ranges: wholeRanges([1, 2, 2]), dropped: [0] });
  expect(text).toBe("[[0.1, -0.0],\n [-Infinity, NaN]]");
});

describe("a tensor of several chunks", () => {
  const length = 2 * CHUNK_ELEMENTS + 10;
  const ramp = Float32Array.from({ length }, (_, i) => i);

  test("has the mean and deviation of 1 to n", async () => {
    const n = length - 1;
    const value = view("float32", { ...denseLayout([n]), offset: 1 }, write("float32", ramp));
    const { mean, std } = labelled((await ask("figures", value)).statistics);
    const rounded = (x) => x.toLocaleString("en-US", { maximumSignificantDigits: 6 });
    expect([mean, std]).toEqual([(n + 1) / 2, Math.sqrt((n * (n + 1)) / 12)].map(rounded));
  });

  test("loses nothing where a block or a jump crosses chunks", async () => {
    const faults = [3, CHUNK_ELEMENTS, length - 1];
    const values = ramp.map((x) => (faults.includes(x) ? NaN : x));
    const value = dense("float32", [1, length], values);
    const next = (at, backwards) => ask("nextNonFinite", value, { after: [0, at], backwards });
    for (const [i, at] of faults.entries()) {
      expect(await next(at, false)).toEqual([0, faults[(i + 1) % 3]]);
      expect(await next(at, true)).toEqual([0, faults.at(i - 1)]);
    }
    const window = { ...EVERYTHING, columns: length };
    const request = {
      plane: matrix([1, length]),
      window,
      rowsPerBlock: 1,
      columnsPerBlock: 300_000,
    };
    const picture = await ask("picture", value, request);
    expect([...picture.numbers]).toEqual([299_999, 599_999, 899_999, length - 2]);
    expect([...picture.marks]).toEqual([1, 1, 0, 1]);
  });

  test("lets a picture that is asked for later overtake its figures", async () => {
    const value = dense("float32", [1, length], ramp);
    const window = { ...EVERYTHING, columns: 10 };
    const request = { plane: matrix([1, length]), window, rowsPerBlock: 1, columnsPerBlock: 1 };
    const figures = ask("figures", value);
    const picture = new Promise(setImmediate).then(() => ask("picture", value, request));
    expect(await Promise.race([figures, picture])).toHaveProperty("marks");
    await figures;
  });
});

describe("a source of 16 GB", () => {
  const shape = [2 ** 16, 2 ** 16];
  function countingSource() {
    const bytes = bytesOf(Float32Array.of(2));
    const source = {
      dtype: "float32",
      shape,
      readCount: 0,
      read(ranges) {
        const counts = ranges.map((range) => range.count);
        expect(elementCount(counts)).toBeLessThanOrEqual(CHUNK_ELEMENTS);
        source.readCount += elementCount(counts);
        return { dtype: "float32", shape: counts, strides: [0, 0], offset: 0, bytes };
      },
    };
    return source;
  }

  test("gets figures of a sample, which say so", async () => {
    const source = countingSource();
    const { partial, extent } = await figuresOf(source);
    expect(source.readCount).toBe(4_194_304);
    expect(partial).toBe("These figures are of a sample: 4,194,304 of 4,294,967,296 elements.");
    expect(extent).toEqual({ min: 2, max: 2 });
  });

  test("gets a picture of a sample, which says so", async () => {
    const source = countingSource();
    const blocks = { rowsPerBlock: 256, columnsPerBlock: 256 };
    const picture = await pictureOf(source, {
      plane: matrix(shape),
      window: EVERYTHING,
      ...blocks,
    });
    expect(source.readCount).toBeLessThanOrEqual(4_194_304);
    expect(picture).toMatchObject({ rows: 256, columns: 256, sampled: true });
    expect(new Set(picture.numbers)).toEqual(new Set([2]));
  });
});

test("a part of a blob is read without the rest", () => {
  const location = scratch.fresh();
  const bytes = Uint8Array.from({ length: 2 ** 22 }, (_, i) => i % 251);
  const writer = new Blobs(location, 2 ** 30);
  writer.write("op", new Uint8Array(3));
  const blob = writer.write("op", bytes);
  fs.truncateSync(path.join(location, `${blob.segment}.bin`), 2 ** 21);
  const part = new Blobs(location, 2 ** 30).readPart(blob, 524_000, 525_000);
  expect(part).toEqual(bytes.subarray(524_000, 525_000));
});

describe("values that cannot be had", () => {
  const firstTwo = denseLayout([2]);

  test("a partly written tensor says so, and its written part can be seen", async () => {
    const version = write("int32", [5, 6]);
    const figures = await ask("figures", view("int32", denseLayout([4]), version));
    expect(figures).toMatchObject({
      shape: [4],
      statistics: [],
      missing: expect.stringMatching("never written"),
    });
    expect((await ask("element", view("int32", firstTwo, version), { at: [1] })).text).toBe("6");
  });

  test("a dropped tensor keeps its statistics, which no other view of it inherits", async () => {
    const version = write("float32", [1, 3]);
    const { bytes } = folder.trace.version(version);
    folder.trace.version(version).bytes = { ...bytes, segment: "op-gone" };
    folder.note({ t: "dropped", segment: "op-gone" });
    const value = view("float32", firstTwo, version);
    expect(await ask("figures", value)).toMatchObject({
      extent: { min: 1, max: 3 },
      missing: expect.stringMatching("budget"),
    });
    expect(labelled(tensorDetail(folder, value).statistics)).toMatchObject({ mean: "2" });
    await expect(ask("element", value, { at: [0] })).rejects.toThrow("budget");
    const expanded = view("float32", { ...firstTwo, strides: [0] }, version);
    expect(await ask("figures", expanded)).toMatchObject({ extent: null, statistics: [] });
  });

  test("a complex tensor is named", async () => {
    const value = view("complex64", denseLayout([1]), write("float32", [1, 2]));
    expect(await ask("figures", value)).toMatchObject({
      dtype: "complex64",
      missing: expect.stringMatching("complex64"),
    });
  });
});

describe("what the panel sends is checked", () => {
  const value = dense("uint8", [300, 300], new Uint8Array(90_000));
  const plane = matrix([300, 300]);
  const window = { row: 0, column: 0, rows: 2, columns: 2 };

  test.each([
    { start: 300, step: 1, count: 1 },
    { start: -1, step: 1, count: 1 },
    { start: 0, step: 1, count: 301 },
    { start: 1, step: -1, count: 3 },
    { start: 0, step: 0, count: 2 },
    { start: 0.5, step: 1, count: 1 },
    { start: 0, step: 1, count: -1 },
  ])("the range %o", async (range) => {
    const ranges = [range, plane.ranges[1]];
    const refusal = "does not fit the shape [300, 300]";
    await expect(ask("tile", value, { plane: { ...plane, ranges }, window })).rejects.toThrow(
      refusal,
    );
    await expect(ask("sliceText", value, { ranges, dropped: [] })).rejects.toThrow(refusal);
  });

  const blocks = { rowsPerBlock: 1, columnsPerBlock: 1 };
  test.each([
    ["tile", { plane: { ...plane, rowAxis: 1 }, window }, "two different axes"],
    ["tile", { plane: { ...plane, rowAxis: null }, window }, "one index in every other"],
    ["tile", { plane, window: { ...window, row: 0.5 } }, "whole numbers"],
    ["tile", { plane, window: EVERYTHING }, "at most 4096 cells"],
    ["picture", { plane, window: EVERYTHING, ...blocks }, "at most 65536 cells"],
    ["picture", { plane, window, ...blocks, rowsPerBlock: 0 }, "from 1 up"],
    ["element", { at: [0] }, "outside the shape"],
    ["nextNonFinite", { after: [0, 300], backwards: false }, "outside the shape"],
    ["sliceText", { ranges: plane.ranges, dropped: [] }, "too large to copy"],
    ["sliceText", { ranges: plane.ranges, dropped: [0] }, "with one index"],
  ])("%s, case %#", async (method, params, refusal) => {
    await expect(ask(method, value, params)).rejects.toThrow(refusal);
  });
});

test("a save that is refused leaves the old file, and nothing else", async () => {
  const home = scratch.folder();
  const file = path.join(home, "x.npy");
  fs.writeFileSync(file, "old");
  const slice = { ranges: wholeRanges([1]), dropped: [] };
  const save = (dtype, to) => ask("saveSlice", dense(dtype, [1], [1]), { ...slice, path: to });
  await expect(save("bfloat16", file)).rejects.toThrow(/NumPy has no bfloat16.*\.safetensors/);
  await expect(save("float32", path.join(home, "x.txt"))).rejects.toThrow(".npy or .safetensors");
  fs.mkdirSync(path.join(home, "folder.npy"));
  await expect(save("float32", path.join(home, "folder.npy"))).rejects.toThrow("folder.npy");
  expect(fs.readdirSync(home).sort()).toEqual(["folder.npy", "x.npy"]);
  expect(fs.readFileSync(file, "utf8")).toBe("old");
});

test("a tensor's detail names its maker, its first readers and its aliases", () => {
  const version = write("float32", [1, 2, 3, 4]);
  const layouts = [denseLayout([2, 2]), denseLayout([4]), { ...denseLayout([2]), offset: 2 }];
  const [base, flat, row] = layouts.map((layout) => view("float32", layout, version));
  const { storage } = folder.trace.version(version);
  folder.record({ t: "name", name: "row", storage, dtype: "float32", ...layouts[2] });
  const calls = [
    ["aten.rand.default", [], [base]],
    ["aten.view.default", [base], [flat]],
    ["aten.select.int", [base], [row]],
    ...count(30).map(() => ["aten.sum.default", [base], [dense("float32", [], [10])]]),
  ];
  calls.forEach(([name, inputs, outputs], index) => {
    folder.record({ t: "op", index, name, site: 0, args: inputs.map((tensor) => ({ tensor })) });
    folder.record({ t: "done", op: index, outputs });
  });
  const detail = tensorDetail(folder, base);
  expect(detail).toMatchObject({
    madeBy: { index: 0, name: "rand", file: "a.py", line: 1 },
    readByCount: 32,
    aliases: [
      { name: "row", value: row, op: 2 },
      { value: flat, op: 1 },
    ],
    aliasCount: 2,
  });
  expect(detail.readBy.map(({ index }) => index)).toEqual(count(20).map((i) => i + 1));
});
