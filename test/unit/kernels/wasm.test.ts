import fs from "node:fs";
import { describe, expect, it } from "vitest";
import { Unsupported } from "../../../kernels/primitives";
import { createReferenceBackend } from "../../../kernels/reference/backend";
import { createWasmBackend } from "../../../kernels/wasm/backend";
import { Heap } from "../../../kernels/wasm/heap";
import { describeBackend } from "../../support/backend-suite";
import { expectValues, reference } from "../../support/backend-suite-context";
import {
  cast,
  constant,
  data,
  evaluate,
  exactValues,
  fold,
  iota,
  map,
  matmul,
  reshape,
  strided,
  viewOf,
} from "../../support/backend-suite-graphs";

const wasm = createWasmBackend(
  fs.readFileSync(new URL("../../../dist/kernels.wasm", import.meta.url)),
);

describeBackend("wasm", async () => wasm, { float64: true, flushesSubnormals: false });

describe("the WebAssembly back end", () => {
  it.each(["float32", "float64"] as const)(
    "multiplies %s across the edges of every block",
    async (dtype) => {
      const [m, k, n] = [67, 259, 261];
      const left = data(dtype, exactValues(dtype, m * k, 1), [1, m, k]);
      const product = matmul(left, data(dtype, exactValues(dtype, k * n, 2), [1, k, n]));
      const expected = await evaluate(reference, product);
      expectValues(await evaluate(wasm, product), expected);
      expectValues(await evaluate(createReferenceBackend(wasm), product), expected);
    },
  );

  it("keeps its float32 exp within 1.5 ULPs over the whole range", async () => {
    const inputs = Float32Array.from({ length: 200_000 }, (_, i) => -104 + (i * 192.7) / 200_000);
    const results = await evaluate(wasm, map("exp", data("float32", inputs)));
    const worst = inputs.reduce((most, input, i) => {
      const ulp = 2 ** (Math.max(Math.floor(input * Math.LOG2E), -126) - 23);
      return Math.max(most, Math.abs(Number(results[i]) - Math.exp(input)) / ulp);
    }, 0);
    expect(worst).toBeLessThan(1.5);
  });

  it.each([1, 2])("sums negative zeros to +0, with inner size %i", async (inner) => {
    const total = fold("reduce", "sum", constant("float32", -0, [1, 20, inner]));
    expectValues(await evaluate(wasm, total), Array(inner).fill(0));
  });

  it("refuses a graph beyond its address space, and runs again", async () => {
    const huge = cast(constant("float32", 1, [2 ** 16, 2 ** 15]), "float32");
    await expect(wasm.run([huge.node])).rejects.toThrow(Unsupported);
    await expect(wasm.run([huge.node])).rejects.toThrow(/needs 8\.0 GiB/);
    expect(await evaluate(wasm, iota(2))).toEqual([0, 1]);
  });

  it("runs a chain whose buffers together exceed its address space", async () => {
    const n = 2 ** 20;
    let chain = constant("int32", 0, [n]);
    for (let step = 0; step < 1100; step++) chain = map("add", chain, constant("int32", 1, [n]));
    expect(await evaluate(wasm, fold("reduce", "min", reshape(chain, [1, n, 1])))).toEqual([1100]);
  });

  it("refuses data that is too short, instead of reading stale memory", async () => {
    await expect(evaluate(wasm, data("int32", [1], [2]))).rejects.toThrow(
      "takes 8 bytes, but got 4",
    );
  });

  it("is not disturbed by a run that starts inside a read", async () => {
    const read = () => {
      void wasm.run([cast(constant("int32", 7, [1000]), "int32").node]);
      return new Uint8Array(12);
    };
    const zeros = viewOf({ kind: "data", dtype: "int32", shape: [3], read });
    expect(await evaluate(wasm, map("add", strided(iota(3), [3], [-1], 2), zeros))).toEqual([
      2, 1, 0,
    ]);
  });
});

describe("Heap", () => {
  it("reuses freed room before it grows", () => {
    const heap = new Heap(new WebAssembly.Memory({ initial: 1 }), 100);
    const [first, second] = [heap.allocate(100_000), heap.allocate(100_000)];
    const size = heap.bytes.length;
    expect(second).toBeGreaterThanOrEqual(first + 100_016);
    heap.free(first);
    expect(heap.allocate(90_000)).toBe(first);
    heap.clear();
    expect(heap.allocate(200_000)).toBe(first);
    expect(heap.bytes.length).toBe(size);
  });

  it("says so when the system has no more memory", () => {
    const heap = new Heap(new WebAssembly.Memory({ initial: 1, maximum: 2 }), 0);
    expect(() => heap.allocate(1_000_000)).toThrow(Unsupported);
  });
});
