import { describe, it } from "vitest";
import type { Shape } from "../../kernels/layout";
import { elementCount } from "../../kernels/layout";
import { describeBackend } from "../support/backend-suite";
import { Subject } from "../support/backend-suite-context";
import {
  argsort,
  cast,
  constant,
  data,
  exactValues,
  fold,
  gather,
  iota,
  map,
  matmul,
  reshape,
  scatter,
  specialValues,
  strided,
  viewOf,
} from "../support/backend-suite-graphs";
import { openTestGpu } from "./kernels-adapter";

const abilities = { float64: false, flushesSubnormals: true };
const small = await openTestGpu({ maxBindingBytes: 8192, maxWorkgroupsPerAxis: 2 });

describeBackend("webgpu with low limits", async () => small.backend, abilities);

function floats(shape: Shape, seed = 1) {
  return data("float32", exactValues("float32", elementCount(shape), seed), shape);
}

describe("every primitive, when oversize", () => {
  const subject = new Subject(async () => small.backend, abilities);
  const longIn = [
    [5001, 2, 1],
    [1, 5001, 1],
    [1, 2, 5001],
    [3, 71, 70],
  ];
  const indices = (count: number, limit: number) =>
    data(
      "int32",
      Array.from({ length: count }, (_, i) => ((i * 7919) % (limit + 2)) - 1),
    );

  it("maps and packs a transposed view", () =>
    subject.matchesReference(
      cast(map("neg", strided(floats([9999]), [101, 99], [1, 101])), "float16"),
    ));

  it.each(longIn)("folds [%i, %i, %i]", async (...shape) => {
    await subject.matchesReferenceTotals(fold("reduce", "sum", floats(shape)));
    await subject.matchesReferenceTotals(fold("scan", "sum", floats(shape)));
  });

  it.each([
    [900, 2, 3, 2],
    [1, 3001, 2, 3],
    [1, 2, 5001, 3],
    [1, 3, 2, 3001],
    [2, 99, 101, 97],
  ])("multiplies %i of [%i, %i] by %i columns", (batch, m, k, n) =>
    subject.matchesReferenceTotals(matmul(floats([batch, m, k]), floats([batch, k, n], 2))),
  );

  it.each([false, true])("sorts one row with ties and NaNs, descending: %s", (descending) => {
    const special = specialValues("float32");
    const values = Array.from({ length: 9001 }, (_, i) => special[(i * i) % special.length]);
    return subject.matchesReference(argsort(data("float32", values, [1, 9001]), descending));
  });

  it("gathers", () => subject.matchesReference(gather(floats([5001]), indices(7000, 5001))));

  it.each(["assign", "sum"] as const)("scatters with %s", (fn) =>
    subject.matchesReferenceTotals(
      scatter(fn, floats([5001]), indices(12_000, 5001), floats([12_000], 2)),
    ),
  );

  it("assembles", () => {
    const pieces = [
      { source: floats([3000]), target: { shape: [3000], strides: [-2], offset: 6000 } },
    ];
    return subject.matchesReference(
      viewOf({ kind: "assemble", dtype: "float32", shape: [6002], fill: 5, pieces }),
    );
  });
});

describe("at the adapter's own limits", async () => {
  const { backend } = await openTestGpu();
  const subject = new Subject(async () => backend, abilities);

  it("sums more elements than 65,535 workgroups hold", () => {
    const count = 2 ** 24 + 3;
    const total = fold("reduce", "sum", reshape(iota(count), [1, count, 1]));
    return subject.gives(
      total,
      [BigInt.asIntN(32, (BigInt(count) * BigInt(count - 1)) / 2n)].map(Number),
    );
  });

  it.each([1, 32])("finishes a product of %i rows with 100,000 terms", (rows) => {
    const product = matmul(
      constant("float32", 1, [1, rows, 100_000]),
      constant("float32", 2, [1, 100_000, rows]),
    );
    return subject.gives(product, Array(rows * rows).fill(200_000));
  });

  it("scatters 100,000 updates into one element", () => {
    const [index, updates] = [constant("int32", 1, [100_000]), constant("float32", 1, [100_000])];
    return subject.gives(scatter("sum", data("float32", [7, 7]), index, updates), [7, 100_007]);
  });

  it("runs more dispatches than one submission has parameters for", () => {
    let x = data("int32", [0, 10]);
    for (let step = 0; step < 1501; step++) {
      x = map("add", strided(x, [2], [-1], 1), constant("int32", 1, [2]));
    }
    return subject.gives(x, [1511, 1501]);
  });
});
