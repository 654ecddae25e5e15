/** Runs the `rand` and `randn` rows that PyTorch recorded in test/oracle on a back end. */
import { createHash } from "node:crypto";
import fs from "node:fs";
import { describe, expect, it } from "vitest";
import type { Call } from "../../engine/ops/call";
import { evaluate } from "../../engine/ops/evaluate";
import { Generator } from "../../engine/random/generator";
import type { FloatDtype } from "../../kernels/dtype";
import { type HostTensor, valuesOf } from "../../kernels/elements";
import { floatFormats, ulp } from "../../kernels/float-format";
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

/** The large sizes run for this seed alone. It has bits in both words of Philox's key. */
const WIDE_SEED = "1099511627783";
const LARGEST_SMALL_SIZE = 1000;

function rowsOf(device: string) {
  const file = new URL(`../oracle/rng-${device}.json`, import.meta.url);
  const { cases } = JSON.parse(fs.readFileSync(file, "utf8")) as { cases: Row[] };
  return cases.flatMap((row) => {
    const match = /^(randn?)\((\d+), dtype=(\w+)\)$/.exec(row.call);
    if (!match) return [];
    return [{ ...row, op: match[1], size: Number(match[2]), dtype: match[3] as FloatDtype }];
  });
}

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

export function describeRandomOracle(name: string, backend: Backend, has: { float64: boolean }) {
  describe.each(["cpu", "cuda"])(`PyTorch's %s numbers on ${name}`, (device) => {
    const rows = rowsOf(device)
      .filter(({ size, seed }) => size <= LARGEST_SMALL_SIZE || seed === WIDE_SEED)
      .filter(({ dtype }) => has.float64 || dtype !== "float64");

    it.each(rows)("$call after seed $seed", async ({ seed, op, size, dtype, draws }) => {
      const generator = device === "cpu" ? Generator.mt19937() : Generator.philox();
      generator.manualSeed(BigInt(seed));
      const call: Call = {
        name: `aten.${op}.default`,
        args: [[BigInt(size)]],
        kwargs: { dtype },
        defaultFloat: "float32",
      };
      const scale = device === "cuda" && dtype !== "float64" ? LARGEST_RADIUS : 1;
      for (const draw of draws) {
        const [{ tensor }] = await evaluate(backend, call, { generator: () => generator });
        expect(tensor).toMatchObject({ dtype, shape: [size] });
        if (op === "randn") expectNormals(tensor, dtype, draw, scale);
        else expect(createHash("sha256").update(tensor.bytes).digest("hex")).toBe(draw.sha256);
        if (device === "cuda")
          expect(generator.state()).toHaveProperty("offset", draw.offset_after);
      }
    });
  });
}
