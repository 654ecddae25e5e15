import { describe, expect, test } from "vitest";
import { floatFormats, roundToFormat, ulp } from "../../../kernels/float-format";
import { scratchFolder } from "../../support/runs";
import { WrittenTrace } from "../../support/written-trace";

const scratch = scratchFolder();
const single = Math.fround;
const half = (x) => roundToFormat(floatFormats.float16, x);
const brain = (x) => roundToFormat(floatFormats.bfloat16, x);
const tf32 = (x) => roundToFormat({ ...floatFormats.float32, mantissaBits: 10 }, x);
const rounders = { float32: single, float16: half, bfloat16: brain };

function normals(count, round, seed) {
  let state = seed;
  const uniform = () => (state = (state * 48271) % 2147483647) / 2147483647;
  return Array.from({ length: count }, () =>
    round(Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform())),
  );
}

/** Records a 16 × k by k × 16 product as this arithmetic would give it. */
function checkProduct(dtype, k, { input = (x) => x, accumulate = single, terms = k, lie = false }) {
  const a = normals(16 * k, rounders[dtype], 1);
  const b = normals(16 * k, rounders[dtype], 2);
  const values = Array.from({ length: 256 }, (_, i) => {
    let sum = 0;
    for (let j = 0; j < terms; j++) {
      sum = accumulate(sum + single(input(a[(i >> 4) * k + j]) * input(b[j * 16 + (i & 15)])));
    }
    return sum;
  });
  const trace = new WrittenTrace(scratch.fresh());
  const left = trace.tensor({ dtype, shape: [16, k], values: a });
  const right = trace.tensor({ dtype, shape: [k, 16], values: b, strides: lie ? [1, k] : [16, 1] });
  trace.op("aten.mm.default", [left, right], { dtype, shape: [16, 16], values });
  return trace.check();
}

function checkOne(name, inputs, extra, result) {
  const trace = new WrittenTrace(scratch.fresh());
  trace.op(name, [...inputs.map((input) => trace.tensor(input)), ...extra], result);
  return trace.check();
}

function expectSound([{ reference, cpu }]) {
  expect(["identical", "rounding"]).toContain(reference.verdict);
  expect(["identical", "rounding"]).toContain(cpu.verdict);
}

function expectCaught([{ reference, cpu }]) {
  expect(reference).toMatchObject({ verdict: "diverged", off: "recorded" });
  expect(cpu).toMatchObject({ verdict: "diverged", off: "recorded" });
}

describe.each([8, 64, 576, 2048])("a product over %i terms", (k) => {
  test.each(["float32", "float16", "bfloat16"])(
    "is sound in %s, summed in order",
    async (dtype) => {
      expectSound(await checkProduct(dtype, k, {}));
    },
  );

  test("diverges with TF32 inputs", async () => {
    expectCaught(await checkProduct("float32", k, { input: tf32 }));
  });

  test("diverges with a float16 accumulator", async () => {
    expectCaught(await checkProduct("float16", k, { accumulate: half }));
  });

  test.each(["float32", "bfloat16"])("diverges with a dropped term in %s", async (dtype) => {
    expectCaught(await checkProduct(dtype, k, { terms: k - 1 }));
  });

  test("diverges where the strides were ignored", async () => {
    expectCaught(await checkProduct("float32", k, { lie: true }));
  });
});

describe.each(["float32", "float16", "bfloat16"])("truncation for rounding in %s", (dtype) => {
  const step = (x) => ulp(floatFormats[dtype], x);
  const truncate = (x) => Math.trunc(x / step(x)) * step(x);
  const shape = [64];

  test("diverges in a product", async () => {
    const [a, b] = [1, 2].map((seed) => normals(64, rounders[dtype], seed));
    const inputs = [a, b].map((values) => ({ dtype, shape, values }));
    const values = a.map((x, i) => truncate(x * b[i]));
    expectCaught(await checkOne("aten.mul.Tensor", inputs, [], { dtype, shape, values }));
  });

  test("diverges in a copy from float64", async () => {
    const source = { dtype: "float64", shape, values: normals(64, (x) => x, 3) };
    const result = { dtype, shape, values: source.values.map(truncate) };
    expectCaught(await checkOne("aten.copy.default", [result, source], [], result));
  });
});

describe("a float32 sum in order", () => {
  function checkSum(values) {
    const sum = values.reduce((total, value) => single(total + value), 0);
    const input = { dtype: "float32", shape: [values.length], values };
    return checkOne("aten.sum.default", [input], [], {
      dtype: "float32",
      shape: [],
      values: [sum],
    });
  }

  test("is sound when its true value is 0", async () => {
    const terms = normals(500, single, 4);
    expectSound(await checkSum([...terms, ...terms.map((x) => -x)]));
  });

  test("is sound over 1,000 equal terms, though they all round one way", async () => {
    expectSound(await checkSum(Array(1000).fill(single(0.1))));
  });

  test("diverges over a million equal terms, where it is 1% off", async () => {
    expectCaught(await checkSum(Array(1e6).fill(single(0.1))));
  });
});

test("a product whose running sum starts from a large bias is sound", async () => {
  const k = 64;
  const [a, b] = [1, 2].map((seed) => normals(16 * k, (x) => single(x / 100), seed));
  const values = Array.from({ length: 256 }, (_, i) => {
    let sum = 1000;
    for (let j = 0; j < k; j++) sum = single(sum + a[(i >> 4) * k + j] * b[j * 16 + (i & 15)]);
    return sum;
  });
  const dtype = "float32";
  const inputs = [
    { dtype, shape: [1], values: [1000] },
    { dtype, shape: [16, k], values: a },
    { dtype, shape: [k, 16], values: b },
  ];
  expectSound(await checkOne("aten.addmm.default", inputs, [], { dtype, shape: [16, 16], values }));
});

test("an allocation is checked for its dtype and shape, on the reference alone", async () => {
  const allocate = (shape) =>
    checkOne("aten.empty.memory_format", [], [[2]], { dtype: "float32", shape, values: [0, 0] });
  const [{ reference, cpu }] = await allocate([2]);
  expect([reference.verdict, cpu.reason]).toEqual(["identical", "uninitialized"]);
  expect((await allocate([1, 2]))[0].reference.verdict).toBe("unchecked");
});

test("an op that the engine lacks is unchecked, with the reason", async () => {
  const tensor = { dtype: "float32", shape: [1], values: [1] };
  const [{ reference, cpu }] = await checkOne("demo.custom.default", [tensor], [], tensor);
  for (const check of [reference, cpu]) {
    expect(check).toMatchObject({ verdict: "unchecked", reason: "op not supported" });
  }
});

describe("inherited error", () => {
  const scalar = (value, dtype = "bfloat16") => ({ dtype, shape: [], values: [value] });

  test("grows where every update rounds away, though no op adds any to speak of", async () => {
    const trace = new WrittenTrace(scratch.fresh());
    let total = trace.tensor(scalar(256));
    for (let step = 0; step < 40; step++) {
      total = trace.op("aten.add.Tensor", [total, trace.tensor(scalar(0.5))], scalar(256));
    }
    const { reference, cpu } = (await trace.check()).at(-1);
    for (const check of [reference, cpu]) {
      expect(check.verdict).toBe("identical");
      expect(check.added).toEqual({ absolute: 0.5, ulps: 0.25 });
      expect(check.inherited).toEqual({ absolute: 20, ulps: 10 });
    }
  });

  test("starts again after an op that the lane skipped, and says so", async () => {
    const trace = new WrittenTrace(scratch.fresh());
    const sum = trace.op(
      "aten.add.Tensor",
      [trace.tensor(scalar(256)), { float: 0.5 }],
      scalar(256),
    );
    const unknown = trace.op("demo.custom.default", [sum], scalar(3));
    trace.op("aten.neg.default", [unknown], scalar(-3));
    const { reference } = (await trace.check()).at(-1);
    expect(reference).toMatchObject({ restarted: true, inherited: { absolute: 0 } });
  });

  test("explains a comparison that flips on inputs that differ only by rounding", async () => {
    const trace = new WrittenTrace(scratch.fresh());
    const input = trace.tensor(scalar(1, "float32"));
    const justBelow = single(Math.E) - 2 ** -22;
    const power = trace.op("aten.exp.default", [input], scalar(justBelow, "float32"));
    trace.op("aten.ge.Scalar", [power, { float: single(Math.E) }], scalar(0, "bool"));
    const { reference } = (await trace.check()).at(-1);
    expect(reference.verdict).toBe("identical");
    expect(reference.note).toMatch(/1 element flips.*only by rounding/);
  });
});
