/** Runs the rows that PyTorch recorded in test/oracle on a back end. */
import { createHash } from "node:crypto";
import fs from "node:fs";
import { describe, expect, it } from "vitest";
import type { Call, TensorArgument } from "../../engine/ops/call";
import { evaluate } from "../../engine/ops/evaluate";
import { Generator } from "../../engine/random/generator";
import type { Dtype, FloatDtype } from "../../kernels/dtype";
import { encode, type HostTensor, valuesOf } from "../../kernels/elements";
import { floatFormats, ulp } from "../../kernels/float-format";
import { denseLayout, elementCount } from "../../kernels/layout";
import type { Backend } from "../../kernels/primitives";

interface RecordedDraw {
  head: number[];
  last: number;
  sha256: string;
  offset_after?: number;
}

interface Row {
  seed: string;
  call: string;
  draws: RecordedDraw[];
}

function input(shape: number[], valueAt: (i: number) => number, dtype = "float32"): TensorArgument {
  const values = Array.from({ length: elementCount(shape) }, (_, i) => valueAt(i));
  const tensor = {
    dtype: dtype as Dtype,
    ...denseLayout(shape),
    bytes: encode(dtype as Dtype, values),
  };
  return { ...tensor, id: 0, device: "cpu", read: () => tensor };
}

const ones = (size: string, dtype?: string) => input([Number(size)], () => 1, dtype);
const eighths = (...shape: string[]) => input(shape.map(Number), (i) => ((i + 1) % 7) / 8);

type Op = [name: string, args: Call["args"], kwargs?: Call["kwargs"]];

/** The op for each kind of call that record_rng.py writes. */
const OPS: [RegExp, (...parts: string[]) => Op][] = [
  [/^(randn?)\((\d+), dtype=(\w+)/, (op, n, dtype) => [`${op}.default`, [[BigInt(n)]], { dtype }]],
  [
    /^randint\((\S+), (\d+), \((\d+),\), dtype=(\w+)/,
    (low, high, n, dtype) => ["randint.low", [BigInt(low), BigInt(high), [BigInt(n)]], { dtype }],
  ],
  [/^empty\((\d+)\).bernoulli_\((.+)\)/, (n, p) => ["bernoulli_.float", [ones(n), Number(p)]]],
  [
    /^dropout\(ones\((\d+)\), (.+)\)/,
    (n, p) => ["native_dropout.default", [ones(n), Number(p), true]],
  ],
  [/^randperm\((\d+)/, (n) => ["randperm.default", [BigInt(n)]]],
  [/^bernoulli\(eighths\((\d+)/, (n) => ["bernoulli.default", [eighths(n)]]],
  [/^empty\((\d+), dtype=(\w+)\).random_/, (n, dtype) => ["random_.default", [ones(n, dtype)]]],
  [
    /^multinomial\(eighths\((\d+), (\d+)\), (\d+), (\w+)/,
    (rows, n, k, again) => ["multinomial.default", [eighths(rows, n), BigInt(k), again === "True"]],
  ],
];

function callOf(text: string): Call {
  const [pattern, opOf] = OPS.find(([candidate]) => candidate.test(text))!;
  const [name, args, kwargs = {}] = opOf(...pattern.exec(text)!.slice(1));
  return { name: `aten.${name}`, args, kwargs, defaultFloat: "float32" };
}

/** The large sizes run for this seed alone. It has bits in both words of Philox's key. */
const WIDE_SEED = "1099511627783";

const isQuick = ({ call, seed }: Row) => !/\b(300001|2000000)\b/.test(call) || seed === WIDE_SEED;

/**
 * In float32, cuRAND multiplies Box-Muller's radius by the GPU's approximate sine, whose error is
 * absolute. So the scale of even a small value is the radius, which stays below this.
 */
const LARGEST_RADIUS = Math.sqrt(-2 * Math.log(2 ** -33));

/** Four ULPs of the scale, or one step of a 16-bit dtype, where those may tip a rounding. */
export function normalAllowance(dtype: FloatDtype, expected: number, scale = 1): number {
  const computed = floatFormats[dtype === "float64" ? "float64" : "float32"];
  const arithmetic = 4 * ulp(computed, Math.max(scale, Math.abs(expected)));
  return Math.max(arithmetic, ulp(floatFormats[dtype], expected));
}

function expectNormals(
  tensor: HostTensor,
  dtype: FloatDtype,
  { head, last }: RecordedDraw,
  scale: number,
) {
  const values = valuesOf(tensor);
  for (const [at, expected] of [...head.entries(), [values.length - 1, last]]) {
    const error = Math.abs(Number(values[at]) - expected);
    expect(error, `element ${at}`).toBeLessThanOrEqual(normalAllowance(dtype, expected, scale));
  }
}

export function describeRandomOracle(
  name: string,
  backend: Backend,
  { float64 = false, folder = "test/oracle", everyRow = false },
) {
  const files = fs.readdirSync(folder).filter((file) => /^rng-.*\.json$/.test(file));
  describe.each(files)(`PyTorch's numbers of %s on ${name}`, (file) => {
    const recorded = JSON.parse(fs.readFileSync(`${folder}/${file}`, "utf8"));
    const isCuda = recorded.device === "cuda";
    const rows = (recorded.cases as Row[])
      .filter((row) => everyRow || isQuick(row))
      .filter(({ call }) => float64 || !call.includes("float64"))
      .map((row) => [row.call, row.seed, row.draws] as const);

    it.each(rows)("%s after seed %s", async (text, seed, draws) => {
      const generator = isCuda ? Generator.philox(recorded.multiprocessors) : Generator.mt19937();
      generator.manualSeed(BigInt(seed));
      const call = callOf(text);
      const dtype = call.kwargs.dtype as FloatDtype;
      const scale = isCuda && dtype !== "float64" ? LARGEST_RADIUS : 1;
      for (const draw of draws) {
        const [{ tensor }] = await evaluate(backend, call, { generator: () => generator });
        if (text.startsWith("randn(")) expectNormals(tensor, dtype, draw, scale);
        else expect(createHash("sha256").update(tensor.bytes).digest("hex")).toBe(draw.sha256);
        if (isCuda) expect(generator.state()).toHaveProperty("offset", draw.offset_after);
      }
    });
  });
}
