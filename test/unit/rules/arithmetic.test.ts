import path from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { unpackBundle } from "../../../engine/bundle/open";
import { Analysis } from "../../../engine/rules/analysis";
import { explainArithmetic } from "../../../engine/rules/arithmetic/explain";
import type { Dtype } from "../../../kernels/dtype";
import { denseTensor, encode, valuesOf } from "../../../kernels/elements";
import { elementCount } from "../../../kernels/layout";
import { DeviceTrace, engine } from "../../support/device-trace";
import { scratchFolder } from "../../support/runs";
import type { Written } from "../../support/written-trace";

const scratch = scratchFolder();
afterAll(() => engine.close());

const of = (dtype: Dtype, shape: number[], values): Written => ({ dtype, shape, values });
const hostTensor = ({ dtype, shape, values }: Written) =>
  denseTensor(dtype, shape, encode(dtype, values));

/** `write` records the ops, and `observed` is by default the last one's float64 reference. */
async function explained(write: (trace: DeviceTrace) => unknown, observed?: Written) {
  const trace = new DeviceTrace(scratch.fresh());
  write(trace);
  const analysis = new Analysis(trace.folder, engine);
  const last = analysis.ops.at(-1)!;
  const exact = observed ? null : await analysis.reference(last, last.results[0]);
  const tensor = hostTensor(observed ?? of("float32", [...exact!.shape], valuesOf(exact!)));
  const explanation = await explainArithmetic(analysis, analysis.ops, tensor);
  trace.folder.close();
  return explanation;
}

function recorded(trace: DeviceTrace, args) {
  return args.map((each) => (each?.dtype ? trace.tensor("cpu", each) : each));
}

function oneOp(name: string, args: unknown[], result: Written, observed?: Written) {
  return explained((trace) => trace.op("cpu", name, recorded(trace, args), result), observed);
}

describe("the float16 addmm that PyTorch 1.11 got wrong", () => {
  const bias = of("float16", [1], [-7.2227]);
  const left = of("float16", [2, 2], [0.7109, -4.8516, -0.6484, 2.6719]);
  const right = of("float16", [2, 3], [-3.6816, -7.9023, -3.7266, 1.0547, 4.1719, -1.1328]);
  const row = (...values: number[]) => of("float16", [2, 3], values);
  const today = row(-14.953125, -33.09375, -4.375, -2.017578125, 9.046875, -7.83203125);
  const twice = row(-14.953125, -33.09375, -4.375, -2.015625, 9.046875, -7.83203125);
  const first = row(-14.9609375, -33.0625, -4.37890625, -2.017578125, 9.046875, -7.83203125);
  const last = row(-14.953125, -33.0625, -4.375, -2.01953125, 9.0625, -7.8359375);
  const printed = of("float32", [2, 3], [-14.9609, -33.0625, -4.3789, -2.0176, 9.0469, -7.832]);
  const addmm = (observed: Written) => oneOp("addmm.default", [bias, left, right], today, observed);

  test.each([
    [today, "float32 accumulator, bias last"],
    [twice, "float32 accumulator, rounded to float16 before the bias"],
    [first, "float16 accumulator, bias first"],
    [last, "float16 accumulator, bias last"],
    [printed, "float16 accumulator, bias first"],
  ])("row %# is reproduced bit for bit", async (observed, model) => {
    const { fit, models } = (await addmm(observed))!;
    expect(fit).toBe("bit for bit");
    expect(models.join("\n")).toContain(model);
    // With two terms, other models can give the same bits, but none of them starts from the bias.
    const startsFromBias = (name: string) => name.includes("float16 accumulator, bias first");
    expect(models.filter((name) => startsFromBias(name) !== startsFromBias(model))).toEqual([]);
  });

  test("the sentence says when other models fit too", async () => {
    expect((await addmm(first))?.sentence).toContain("float16 accumulator, bias first");
    const { sentence } = (await addmm(today))!;
    expect(sentence).toMatch(/but so do others: \d+ of \d+ models fit/);
  });

  test("unrelated numbers fit nothing", async () => {
    expect(await addmm(row(1, 2, 3, 4, 5, 6))).toMatchObject({ fit: "none", models: [] });
  });

  test("`mm` and then `add` are explained as one sum", async () => {
    const explanation = await explained((trace) => {
      const [a, b, c] = [left, right, bias].map((each) => trace.tensor("cpu", each));
      trace.op("cpu", "add.Tensor", [c, trace.op("cpu", "mm.default", [a, b], today)], twice);
    }, twice);
    expect(explanation?.sentence).toMatch(/rounded to float16 before the bias.*bit for bit/);
  });
});

test("of a real H200's two convolutions, only the one with TF32 allowed is TF32", async () => {
  const bundle = path.join(__dirname, "..", "..", "fixtures", "cuda-sample.repro.zip");
  const folder = await unpackBundle(bundle, scratch.fresh());
  const analysis = new Analysis(folder, engine);
  const [allowed, forbidden] = await Promise.all(
    analysis.ops
      .filter(({ name }) => name === "aten.convolution.default")
      .map((op) => explainArithmetic(analysis, [op], analysis.read(op.results[0])!)),
  );
  folder.close();
  expect(allowed?.fit).toBe("error size");
  expect(allowed?.sentence).toMatch(/TF32 inputs.*element by element.*of 2,048 elements/);
  expect(forbidden?.fit).not.toBe("none");
  expect(forbidden?.models.join()).not.toMatch(/TF32|bfloat16/);
});

describe("one feature at a time, worked out by hand", () => {
  const vector = (...values: number[]) => of("float32", [values.length], values);
  const dot = (left: Written, right: Written, total: number) => {
    const result = of("float32", [], [total]);
    return oneOp("dot.default", [left, right], result, result);
  };
  const nearOne = 1 + 2 ** -12;

  test.each([
    ["fused multiply-add", [1, nearOne], [-1, nearOne], 2 ** -11 + 2 ** -24, false],
    [
      "products rounded to float32",
      [nearOne, -1],
      [nearOne, 1 - 2 ** -20],
      2 ** -11 + 2 ** -20,
      false,
    ],
    ["bfloat16 inputs", [1 + 2 ** -9], [3], 3, true],
    ["inputs truncated", [1 + 2 ** -9 + 2 ** -10 - 2 ** -20], [1], 1 + 2 ** -9, true],
    ["summed last to first", [1, 2 ** 30, -(2 ** 30), 1], [2, 1, 1, 4], 2, true],
    ["subnormals flushed to zero", [2 ** -130, 2 ** -125], [1, 1], 2 ** -125, true],
  ])("%s", async (feature, left, right, total, isCertain) => {
    const { fit, models, sentence } = (await dot(vector(...left), vector(...right), total))!;
    expect(fit).toBe("bit for bit");
    expect(isCertain ? sentence : models.join()).toContain(feature);
  });

  test("a float16 running total of ones stops at 2,048", async () => {
    const ones = of("float16", [3000], Array(3000).fill(1));
    const totals = { ...ones, values: Array.from(ones.values, (_, i) => Math.min(i + 1, 2048)) };
    const explanation = await oneOp("cumsum.default", [ones, 0], totals, totals);
    expect(explanation?.sentence).toMatch(/float16 accumulator.*bit for bit \(tried on/);
  });
});

describe("every form gathers the terms that the reference does", () => {
  let seed = 0;
  const t = (...shape: number[]) => {
    const values = Array.from({ length: elementCount(shape) }, () => Math.sin(++seed * 1.7));
    return of("float32", shape, values);
  };
  const sliding = [
    [2, 1],
    [1, 0],
    [1, 2],
  ];
  const backward = (mask: boolean[]) => [
    t(2, 6, 3, 2),
    t(2, 4, 5, 4),
    t(6, 2, 3, 2),
    null,
    ...sliding,
    false,
    [0, 0],
    2,
    mask,
  ];

  test.each<[string, unknown[], Written]>([
    ["baddbmm.default", [t(4), t(2, 3, 5), t(2, 5, 4)], t(2, 3, 4)],
    ["addmv.default", [t(3), t(3, 5), t(5)], t(3)],
    ["matmul.default", [t(5), t(2, 5, 4)], t(2, 4)],
    ["matmul.default", [t(2, 1, 3, 5), t(3, 5, 4)], t(2, 3, 3, 4)],
    ["linear.default", [t(2, 3, 5), t(4, 5), t(4)], t(2, 3, 4)],
    [
      "convolution.default",
      [t(2, 4, 5, 4), t(6, 2, 3, 2), t(6), ...sliding, false, [0, 0], 2],
      t(2, 6, 3, 2),
    ],
    [
      "convolution.default",
      [t(2, 6, 3, 2), t(6, 2, 3, 2), t(4), ...sliding, true, [0, 0], 2],
      t(2, 4, 5, 4),
    ],
    ["conv1d.default", [t(2, 6), t(3, 2, 3), t(3)], t(3, 4)],
    ["convolution_backward.default", backward([true, false, false]), t(2, 4, 5, 4)],
    ["sum.dim_IntList", [t(2, 3, 4), [0, -1]], t(3)],
    ["mean.dim", [t(2, 3, 4), [1], true], t(2, 1, 4)],
    ["linalg_vector_norm.default", [t(3, 4), 2, [1]], t(3)],
    ["cumsum.default", [t(3, 4), -2], t(3, 4)],
  ])("%s, case %#", async (name, args, result) => {
    const explanation = await oneOp(name, args, result);
    expect(explanation?.fit).toBe("bit for bit");
    expect(explanation?.models.join()).toContain("float64 accumulator");
  });

  test("convolution_backward.default, for the weight", async () => {
    const explanation = await explained((trace) => {
      const args = recorded(trace, backward([false, true, false]));
      trace.folder.record({
        t: "op",
        index: 0,
        name: "aten.convolution_backward.default",
        site: 1,
        args,
      });
      const { tensor } = trace.tensor("cpu", t(6, 2, 3, 2), 0);
      trace.folder.record({ t: "done", op: 0, outputs: [null, tensor, null] });
    });
    expect(explanation?.fit).toBe("bit for bit");
  });

  test("an op that is no sum has no explanation", async () => {
    expect(await oneOp("exp.default", [t(3)], t(3))).toBeNull();
  });
});
