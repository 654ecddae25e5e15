/** The expected values are PyTorch 2.13's on the CPU, each straight after `manual_seed(42)`. */
import { describe, expect, it } from "vitest";
import { type CallArgument, Misuse, type TensorArgument } from "../../../engine/ops/call";
import { evaluate } from "../../../engine/ops/evaluate";
import { Generator } from "../../../engine/random/generator";
import { valuesOf } from "../../../kernels/elements";
import { createReferenceBackend } from "../../../kernels/reference/backend";
import { normalAllowance } from "../../support/random-oracle";

const backend = createReferenceBackend();

function empty(shape: number[], strides: number[], dtype = "float32"): TensorArgument {
  const read = () => expect.fail("A random op must not read its tensor.");
  return { id: 0, dtype, device: "cpu", shape, strides, offset: 0, read };
}

function seeded(generator = Generator.mt19937()): Generator {
  generator.manualSeed(42n);
  return generator;
}

async function run(name: string, args: CallArgument[], kwargs = {}, generator = seeded()) {
  const call = { name: `aten.${name}`, args, kwargs, defaultFloat: "float32" } as const;
  const [{ tensor }] = await evaluate(backend, call, { generator: () => generator });
  return Array.from(valuesOf(tensor), Number);
}

describe("random ops", () => {
  it.each([
    ["float32", [1.46453857421875, 1.5300078392028809, 0.4657275080680847, 1.6186113357543945]],
    ["float16", [1.46484375, 1.5302734375, 0.4658203125, 1.6181640625]],
  ])("draw %s between bounds", async (dtype, expected) => {
    expect(await run("uniform_.default", [empty([4], [1], dtype), -0.3, 1.7])).toEqual(expected);
  });

  it("fill a tensor in the order of its memory", async () => {
    const [a, b, c] = [0.8822692632675171, 0.9150039553642273, 0.38286375999450684];
    const [d, e, f] = [0.9593056440353394, 0.3904482126235962, 0.600895345211029];
    const transposed = empty([2, 3], [1, 2]);
    const contiguous = { memory_format: "contiguous_format" };
    expect(await run("uniform_.default", [transposed])).toEqual([a, c, e, b, d, f]);
    expect(await run("rand_like.default", [transposed], contiguous)).toEqual([a, b, c, d, e, f]);
  });

  it.each<[string, CallArgument[], number[]]>([
    ["normal_.default", [empty([3], [1]), 5, 0.25], [5.08417272567749, 5.032202243804932]],
    ["normal.float_float", [5, 0.25, [16n]], [5.481729030609131, 5.37182092666626]],
    ["normal_.default", [empty([16], [2])], [0.33669036626815796, 0.12880940735340118]],
    ["randn_like.default", [empty([16], [2])], [1.9269152879714966, 1.4872840642929077]],
    ["randn_like.default", [empty([2, 8], [1, 2])], [0.33669036626815796, 0.23446236550807953]],
  ])("give the normals of %s for the size and layout (%#)", async (name, args, head) => {
    const values = await run(name, args);
    head.forEach((expected, i) => {
      const allowance = normalAllowance("float32", expected);
      expect(Math.abs(values[i] - expected)).toBeLessThanOrEqual(allowance);
    });
  });

  it("keep CUDA's values below the upper bound where rounding reaches it", async () => {
    const args = [empty([1000], [1], "bfloat16"), 128, 130];
    const values = await run("uniform_.default", args, {}, seeded(Generator.philox()));
    expect(new Set(values)).toEqual(new Set([128, 129]));
  });

  it.each<[string, CallArgument[], object, string]>([
    ["rand.default", [[2n]], { dtype: "int32" }, "cannot draw int32"],
    ["randn.default", [[-2n]], {}, "negative size"],
    ["uniform_.default", [empty([2], [1]), 2, 1], {}, "must not be greater"],
    ["uniform_.default", [empty([2], [1], "float16"), 0, 1e5], {}, "does not fit in float16"],
    ["normal_.default", [empty([2], [1]), 0, -1], {}, "std must be zero or more"],
  ])("refuse a misuse of %s without drawing (%#)", async (name, args, kwargs, message) => {
    const generator = seeded();
    const result = run(name, args, kwargs, generator);
    await expect(result).rejects.toThrow(Misuse);
    await expect(result).rejects.toThrow(message);
    expect(generator.state()).toEqual(seeded().state());
  });
});
