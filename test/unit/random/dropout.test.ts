import { createHash } from "node:crypto";
import fs from "node:fs";
import { describe, expect, it } from "vitest";
import { EngineLanes } from "../../../engine/lanes/engine-lanes";
import { evaluate } from "../../../engine/ops/evaluate";
import { Generator } from "../../../engine/random/generator";

const { backend } = new EngineLanes({ noGpu: { message: "", remedy: "" } }).cpu;

function ones(size: number) {
  const layout = { dtype: "float32" as const, shape: [size], strides: [1], offset: 0 };
  const bytes = new Uint8Array(new Float32Array(size).fill(1).buffer);
  return { ...layout, id: 0, device: "cpu", read: () => ({ ...layout, bytes }) };
}

describe.each(["cpu", "cuda"])("PyTorch's %s masks", (device) => {
  const file = new URL(`../../oracle/rng-${device}.json`, import.meta.url);
  const rows = JSON.parse(fs.readFileSync(file, "utf8")).cases.filter(
    ({ call, seed }) => /bernoulli_|dropout/.test(call) && (seed === "42" || !/\d{6}/.test(call)),
  );

  it.each(rows)("$call after seed $seed", async ({ call, seed, draws }) => {
    const generator = device === "cpu" ? Generator.mt19937() : Generator.philox();
    generator.manualSeed(BigInt(seed));
    const input = ones(Number(/\d+/.exec(call)![0]));
    const op = call.startsWith("dropout")
      ? { name: "aten.native_dropout.default", args: [input, 0.25, true] }
      : { name: "aten.bernoulli_.float", args: [input, 0.3] };
    for (const draw of draws) {
      const full = { ...op, kwargs: {}, defaultFloat: "float32" as const };
      const [{ tensor }] = await evaluate(backend, full, { generator: () => generator });
      expect(createHash("sha256").update(tensor.bytes).digest("hex")).toBe(draw.sha256);
      if (device === "cuda") expect(generator.state()).toHaveProperty("offset", draw.offset_after);
    }
  });
});
