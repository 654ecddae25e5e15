/** The convolution's numbers are a real H200's and a real CPU's, from test/fixtures/cuda-sample.py. */
import path from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { unpackBundle } from "../../../engine/bundle/open";
import { Analysis } from "../../../engine/rules/analysis";
import { deviceDivergence } from "../../../engine/rules/device-divergence";
import { valuesOf } from "../../../kernels/elements";
import { DeviceTrace, engine } from "../../support/device-trace";
import { scratchFolder } from "../../support/runs";
import type { Written } from "../../support/written-trace";

const scratch = scratchFolder();
const CUDA = "cuda:0";
/** What follows the weight in `conv2d(x, w, padding=1)`. */
const PADDED = [null, [1, 1], [1, 1], [1, 1], false, [0, 0], 1];
let sample: Analysis;
let real: Record<"x" | "w" | "tf32" | "float32" | "cpu", Written>;

function written(tensor): Written {
  return { dtype: tensor.dtype, shape: [...tensor.shape], values: valuesOf(tensor) };
}

function mapped(from: Written, change: (value: number, i: number) => number): Written {
  return { ...from, values: Array.from(from.values as ArrayLike<number>, change) };
}

beforeAll(async () => {
  const bundle = path.join(__dirname, "..", "..", "fixtures", "cuda-sample.repro.zip");
  const folder = await unpackBundle(bundle, scratch.fresh());
  sample = new Analysis(folder, engine);
  const [first, second] = sample.ops.filter(({ name }) => name === "aten.convolution.default");
  const [x, w, tf32, float32] = [...first.inputs, ...first.results, ...second.results].map(
    (value) => written(sample.read(value)),
  );
  const cpu = written(sample.laneResult(first, "torch:cpu", first.results[0]));
  real = { x, w, tf32, float32, cpu };
  return () => folder.close();
});
afterAll(() => engine.close());

async function findingsIn(trace: DeviceTrace, otherLane?: string) {
  const findings = await deviceDivergence(await trace.analysed(otherLane));
  trace.folder.close();
  return findings;
}

const brief = (findings) => findings.map(({ severity, line }) => `${severity} ${line}`);

/** The CPU's convolution is on line 8, and CUDA's on line 9. */
function convolutions(arithmetic: "tf32" | "float32") {
  const allowed = String(arithmetic === "tf32");
  const trace = new DeviceTrace(scratch.fresh(), { "cudnn.allow_tf32": allowed });
  const inputs = [real.x, real.w].map((each) => trace.tensor("cpu", each));
  const onCpu = trace.at(8).op("cpu", "convolution.default", [...inputs, ...PADDED], real.cpu);
  const moved = inputs.map((input) => trace.at(9).to(CUDA, input));
  const onGpu = trace.op(CUDA, "convolution.default", [...moved, ...PADDED], real[arithmetic]);
  const printGap = () => {
    const gap = mapped(real.cpu, (value, i) => value - Number(real[arithmetic].values[i]));
    trace.print(trace.at(10).op("cpu", "sub.Tensor", [onCpu, trace.to("cpu", onGpu)], gap));
  };
  const assertClose = (passed: boolean) =>
    trace.at(11).assertClose(trace.to("cpu", onGpu), onCpu, passed);
  return { trace, onCpu, onGpu, printGap, assertClose };
}

describe("a real CUDA convolution", () => {
  test("that fails a comparison is TF32, and the flag is its fix", async () => {
    const { trace, printGap, assertClose } = convolutions("tf32");
    printGap();
    assertClose(false);
    const findings = await findingsIn(trace);
    expect(brief(findings)).toEqual(["error 9"]);
    expect(findings[0].message).toMatch(/^TF32 on cuda.*The cpu result is nearer.*line 11/);
    expect(findings[0].fix).toContain("torch.backends.cudnn.allow_tf32 = False");
  });

  test("whose gap is only printed is a warning", async () => {
    const { trace, printGap } = convolutions("tf32");
    printGap();
    expect(brief(await findingsIn(trace))).toEqual(["warning 9"]);
  });

  test("that is printed beside the CPU's is a warning", async () => {
    const { trace, onCpu, onGpu } = convolutions("tf32");
    for (const each of [onCpu, onGpu]) trace.at(10).print(each);
    expect(brief(await findingsIn(trace))).toEqual(["warning 9"]);
  });

  test.each(["tf32", "float32"] as const)("in %s that passes its test is quiet", async (kind) => {
    const { trace, printGap, assertClose } = convolutions(kind);
    printGap();
    assertClose(true);
    expect(await findingsIn(trace)).toEqual([]);
  });

  test("without TF32 that fails too tight a test is within rounding", async () => {
    const { trace, assertClose } = convolutions("float32");
    assertClose(false);
    const findings = await findingsIn(trace);
    expect(brief(findings)).toEqual(["error 9"]);
    expect(findings[0].message).toMatch(/^Both devices are within rounding/);
    const [rtol, atol] = /rtol=([\d.e+-]+), atol=([\d.e+-]+)/.exec(findings[0].fix)!.slice(1);
    const slack = mapped(real.cpu, (value, i) => {
      const gap = Math.abs(value - Number(real.float32.values[i]));
      return Number(atol) + Number(rtol) * Math.abs(value) - gap;
    });
    expect(Math.min(...(slack.values as number[]))).toBeGreaterThanOrEqual(0);
    expect(Number(atol)).toBeLessThan(1e-3);
  });

  test("that fails a comparison with float64 on the CPU is TF32 too", async () => {
    const { trace, onGpu } = convolutions("tf32");
    const [recorded] = sample.ops.filter(({ name }) => name === "aten.convolution.default");
    const exact = written(await sample.reference(recorded, recorded.results[0]));
    const widened = (from, numbers: Written) =>
      trace.op(
        "cpu",
        "_to_copy.default",
        [from],
        { ...numbers, dtype: "float64" },
        { dtype: "float64" },
      );
    trace.at(10);
    const inputs = [real.x, real.w].map((each, tensor) => widened({ tensor }, each));
    const inFloat64 = trace.op("cpu", "convolution.default", [...inputs, ...PADDED], exact);
    trace.at(11).assertClose(widened(trace.to("cpu", onGpu), real.tf32), inFloat64, false);
    const findings = await findingsIn(trace);
    expect(brief(findings)).toEqual(["error 9"]);
    expect(findings[0].message).toMatch(/^TF32 on cuda/);
  });

  test("is not blamed where the sides go on to compute different things", async () => {
    const { trace, onCpu, onGpu } = convolutions("tf32");
    const scaled = (device: string, from, numbers: Written, by: number) =>
      trace.op(
        device,
        "mul.Tensor",
        [from, by],
        mapped(numbers, (value) => value * by),
      );
    trace.at(10);
    const sides = [scaled("cpu", onCpu, real.cpu, 2), scaled(CUDA, onGpu, real.tf32, 4)];
    trace.at(11).assertClose(trace.to("cpu", sides[1]), sides[0], false);
    expect((await findingsIn(trace)).filter(({ severity }) => severity !== "note")).toEqual([]);
  });

  test("in a run that compares nothing, beside healthy bfloat16 work, is one note", async () => {
    const findings = await deviceDivergence(sample);
    expect(brief(findings)).toEqual(["note 10"]);
    expect(findings[0].message).toContain("TF32");
  });
});

describe("a sum of 4,096 ones", () => {
  const ones: Written = { dtype: "float16", shape: [4096], values: Array(4096).fill(1) };

  /** A float16 accumulator stops at 2,048, where its values are 2 apart. */
  function summed(device: string, total = 2048) {
    const trace = new DeviceTrace(scratch.fresh());
    const sum: Written = { dtype: "float16", shape: [], values: [total] };
    trace.print(trace.at(3).op(device, "sum.default", [trace.tensor(device, ones)], sum));
    return trace;
  }

  test("that one device gets wrong is a warning with no comparison", async () => {
    const findings = await findingsIn(summed("mps:0"));
    expect(brief(findings)).toEqual(["warning 3"]);
    expect(findings[0].message).toMatch(/2048 on mps and 4096 on cpu.*float16 accumulator/);
    expect(findings[0].element).toMatchObject({ value: "2048", expected: "4096" });
  });

  test("that is a few ULPs off is quiet", async () => {
    expect(await findingsIn(summed(CUDA, 4080))).toEqual([]);
  });

  test("is not set against the engine's own lanes, nor blamed on the stand-in", async () => {
    expect(await findingsIn(summed("cpu"), "webgpu")).toEqual([]);
    const trace = summed(CUDA);
    trace.folder.record({ t: "standIn", device: "cuda" });
    expect(await findingsIn(trace)).toEqual([]);
  });
});

test("devices that break a tie differently are both right", async () => {
  const trace = new DeviceTrace(scratch.fresh());
  const scores = trace.tensor("cpu", { dtype: "float32", shape: [3], values: [1, 5, 5] });
  const pick = (device: string, from, index: number) =>
    trace.op(device, "argmax.default", [from], { dtype: "int64", shape: [], values: [index] });
  const onCpu = pick("cpu", scores, 1);
  const onGpu = pick(CUDA, trace.at(2).to(CUDA, scores), 2);
  trace.at(3).assertClose(trace.to("cpu", onGpu), onCpu, false);
  const findings = await findingsIn(trace);
  expect(brief(findings)).toEqual(["error 2"]);
  expect(findings[0].message).toContain("both are right");
});

test("an op with no kernel on its device names the device that has one", async () => {
  const trace = new DeviceTrace(scratch.fresh());
  const square = trace.tensor(CUDA, { dtype: "int64", shape: [1, 1, 1], values: [3] });
  const error = { type: "RuntimeError", message: `"baddbmm_cuda" not implemented for 'Long'` };
  const { folder } = trace.at(4);
  folder.record({ t: "op", index: 0, name: "aten.bmm.default", site: 4, args: [square, square] });
  folder.record({ t: "raised", op: 0, ...error });
  folder.note({ t: "ended", status: "raised", error: { ...error, file: "a.py", line: 4, op: 0 } });
  const findings = await findingsIn(trace);
  expect(brief(findings)).toEqual(["error 4"]);
  expect(findings[0].message).toMatch(/No kernel on cuda.*works on cpu/);
});
