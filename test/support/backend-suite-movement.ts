import { describe, it } from "vitest";
import { elementCount } from "../../kernels/layout";
import type { AssembleNode } from "../../kernels/primitives";
import type { Subject } from "./backend-suite-context";
import {
  argsort,
  asStored,
  cast,
  constant,
  data,
  exactValues,
  gather,
  iota,
  map,
  randomValues,
  seededRandom,
  specialValues,
  strided,
  viewOf,
} from "./backend-suite-graphs";

function describeViews(subject: Subject): void {
  const layouts: [shape: number[], strides: number[], offset: number][] = [
    [[], [], 7],
    [[37], [1], 3],
    [[37], [-1], 40],
    [[5, 19], [1, 5], 0],
    [[5, 19], [0, 1], 1],
    [[5, 19], [1, 0], 1],
    [[41, 2], [3, 1], 0],
    [[3, 1, 4, 5], [-40, 999, 3, -2], 150],
    [[2, 2, 2, 2, 2, 2, 3], [1, 2, 4, 8, 16, 32, 64], 0],
    [[4, 0, 3], [3, 3, 1], 0],
  ];

  describe("views", () => {
    it.each(subject.all)("are copied in %s", async (dtype) => {
      const values = [...specialValues(dtype), ...randomValues(dtype, 200, 12)];
      for (const [shape, strides, offset] of layouts) {
        const positions = shape.reduce(
          (starts, size, dim) =>
            starts.flatMap((start) =>
              Array.from({ length: size }, (_, i) => start + i * strides[dim]),
            ),
          [offset],
        );
        const copy = cast(strided(data(dtype, values), shape, strides, offset), dtype);
        await subject.gives(
          copy,
          positions.map((position) => values[position]),
          `strides [${strides}]`,
        );
      }
    });

    it.each([...subject.floats, "int64"] as const)("are operands in %s", async (dtype) => {
      const source = data(dtype, exactValues(dtype, 200, 13));
      for (const [shape, strides, offset] of layouts) {
        const view = strided(source, shape, strides, offset);
        const dense = data(dtype, exactValues(dtype, elementCount(shape), 14), shape);
        const three = constant(dtype, asStored(dtype, [3])[0], shape);
        const chosen = map(
          "select",
          map("lt", view, dense),
          map("sub", three, view),
          map("sub", view, dense),
        );
        await subject.matchesReference(chosen, `strides [${strides}]`);
      }
    });

    it("broadcast along long rows", async () => {
      const row = strided(iota(5001), [3, 5001], [0, 1]);
      const column = strided(data("int32", [0, 5001, 10002]), [3, 5001], [1, 0]);
      await subject.gives(
        map("add", row, column),
        Array.from({ length: 15003 }, (_, i) => i),
      );
    });
  });
}

function describeArgsort(subject: Subject): void {
  describe("argsort", () => {
    it.each(subject.floats)(
      "is stable both ways in %s, with NaN greatest and zeros equal",
      async (dtype) => {
        const row = data(dtype, [0, NaN, -0, Infinity, -1, NaN, 0, -Infinity, -1], [1, 9]);
        await subject.gives(argsort(row, false), [7, 4, 8, 0, 2, 6, 3, 1, 5]);
        await subject.gives(argsort(row, true), [1, 5, 3, 0, 2, 6, 4, 8, 7]);
        const negated = map("neg", data(dtype, [NaN, 1, 2], [1, 3]));
        await subject.gives(argsort(negated, false), [2, 1, 0]);
      },
    );

    it.each(subject.numbers)("matches the reference in %s", async (dtype) => {
      const pool = [...specialValues(dtype), ...randomValues(dtype, 100, 15)];
      const random = seededRandom(16);
      const source = data(
        dtype,
        Array.from({ length: 2600 }, () => pool[Math.floor(random() * pool.length)]),
      );
      const views = [
        strided(source, [1, 2600], [0, 1]),
        strided(source, [70, 33], [1, 70]),
        strided(source, [3, 1], [1, 1]),
        strided(source, [2, 0], [1, 1]),
        strided(source, [0, 2], [2, 1]),
      ];
      for (const view of views) {
        for (const descending of [false, true])
          await subject.matchesReference(argsort(view, descending), `[${view.shape}]`);
      }
    });
  });
}

export function describeMovement(subject: Subject): void {
  describeViews(subject);
  describeArgsort(subject);

  it.each(subject.all)("gathers %s, with zero outside the source", async (dtype) => {
    const values = specialValues(dtype);
    const [zero] = asStored(dtype, [0]);
    const indices = [-1, values.length, 2 ** 31 - 1, -(2 ** 31), ...values.keys()];
    const index = data("int32", indices);
    await subject.gives(
      gather(data(dtype, values), index),
      indices.map((i) => values[i] ?? zero),
    );
    await subject.gives(
      gather(data(dtype, []), index),
      indices.map(() => zero),
    );
    const reversed = strided(data(dtype, values), [values.length], [-1], values.length - 1);
    await subject.matchesReference(gather(reversed, strided(index, [3, 2], [1, 3])));
  });

  it.each(subject.all)("assembles %s, with later pieces on top", async (dtype) => {
    const [fill, a, b, c, d] = dtype === "bool" ? [1, 0, 1, 0, 0] : randomValues(dtype, 5, 17);
    const source = data(dtype, [a, b, c, d]);
    const pieces = [
      {
        source: strided(source, [2, 2], [1, 2]),
        target: { shape: [2, 2], strides: [3, 1], offset: 1 },
      },
      { source: strided(source, [2], [0]), target: { shape: [2], strides: [-2], offset: 7 } },
      { source: strided(source, [0], [1]), target: { shape: [0], strides: [1], offset: 0 } },
    ];
    const node: AssembleNode = { kind: "assemble", dtype, shape: [3, 3], fill, pieces };
    await subject.gives(viewOf(node), [fill, a, c, fill, b, a, fill, a, fill]);
    await subject.gives(viewOf({ ...node, pieces: [] }), Array(9).fill(fill));
    await subject.gives(viewOf({ ...node, shape: [0], pieces: [] }), []);
  });
}
