import { describe, expect, it } from "vitest";
import { type Backend, Unsupported } from "../../../kernels/primitives";
import { createReferenceBackend } from "../../../kernels/reference/backend";
import { describeBackend } from "../../support/backend-suite";
import {
  constant,
  data,
  evaluate,
  fold,
  matmul,
  scatter,
} from "../../support/backend-suite-graphs";

const reference = createReferenceBackend();

describeBackend("reference", async () => reference, { float64: true, flushesSubnormals: false });

describe("the reference's float64 sums", () => {
  const terms = [1, 1e100, 1, -1e100];

  it("keep what plain addition loses", async () => {
    const row = data("float64", terms, [1, 4, 1]);
    expect(await evaluate(reference, fold("reduce", "sum", row))).toEqual([2]);
    expect(await evaluate(reference, fold("scan", "sum", row))).toEqual([1, 1e100, 1e100, 2]);
    expect(await evaluate(reference, matmul(constant("float64", 1, [1, 1, 4]), row))).toEqual([2]);
    const total = scatter(
      "sum",
      data("float64", [1]),
      constant("int32", 0, [4]),
      data("float64", terms),
    );
    expect(await evaluate(reference, total)).toEqual([3]);
  });
});

describe("the reference's fast matmul", () => {
  const square = (n: number) =>
    matmul(constant("float32", 2, [1, n, n]), constant("float32", 3, [1, n, n]));

  it("gets only large products, in float64", async () => {
    const seen: string[] = [];
    const fast: Backend = {
      run(outputs) {
        seen.push(`${outputs[0].dtype} ${outputs[0].shape}`);
        return reference.run(outputs);
      },
    };
    const backend = createReferenceBackend(fast);
    expect(await evaluate(backend, square(2))).toEqual([12, 12, 12, 12]);
    expect(await evaluate(backend, square(50))).toEqual(Array(2500).fill(300));
    expect(seen).toEqual(["float64 1,50,50"]);
  });

  it("is done without when it refuses", async () => {
    const backend = createReferenceBackend({
      run: () => Promise.reject(new Unsupported("Too large.")),
    });
    expect(await evaluate(backend, square(50))).toEqual(Array(2500).fill(300));
  });
});
