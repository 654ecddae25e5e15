import { describe, expect, it } from "vitest";
import { evaluate } from "../../../engine/ops/evaluate";
import { describeState } from "../../../engine/random/describe";
import { Generator } from "../../../engine/random/generator";
import { type GeneratorState, parseEvent } from "../../../engine/trace/events";
import { valuesOf } from "../../../kernels/elements";
import { Mt19937 } from "../../../kernels/random/mt19937";
import { createReferenceBackend } from "../../../kernels/reference/backend";

const backend = createReferenceBackend();

function seeded(generator: Generator, seed = 42n): Generator {
  generator.manualSeed(seed);
  return generator;
}

async function draw(generator: Generator, op: string, size: number) {
  const call = { name: `aten.${op}.default`, args: [[BigInt(size)]], kwargs: {} };
  const options = { generator: () => generator };
  const [{ tensor }] = await evaluate(backend, { ...call, defaultFloat: "float32" }, options);
  return Array.from(valuesOf(tensor));
}

function throughTheTrace(state: GeneratorState) {
  const generator = { id: 0, device: "cpu", isDefault: true };
  const done = { t: "done", op: 0, outputs: [], draw: { generator, before: state, after: state } };
  const event = parseEvent(JSON.stringify(done));
  if (event.t !== "done" || !event.draw) throw new Error("The draw was lost.");
  return event.draw.after;
}

describe("a generator", () => {
  it("gives the 10,000th word that the C++ standard requires of mt19937", () => {
    const twister = Mt19937.seeded(5489n);
    expect(Array.from({ length: 10_000 }, () => twister.nextWord()).at(-1)).toBe(4123659995);
  });

  it("is in the state that torch.get_rng_state() shows", async () => {
    const generator = seeded(Generator.mt19937());
    await draw(generator, "rand", 1024);
    expect(generator.state()).toMatchObject({ block: [1073137954, 2569605559], used: 400 });
  });

  it("takes a negative seed as PyTorch does, and refuses one beyond 64 bits", async () => {
    const generator = seeded(Generator.mt19937(), -1n);
    expect(generator.state().seed).toBe("18446744073709551615");
    expect(await draw(generator, "rand", 1)).toEqual([0.9937993884086609]);
    expect(() => generator.manualSeed(2n ** 64n)).toThrow("64 bits");
  });

  describe.each(["mt19937", "philox"] as const)("of %s", (algorithm) => {
    it("starts from a seed of its own", () => {
      const [first, second] = [Generator[algorithm]().state(), Generator[algorithm]().state()];
      expect(first.seeded).toBe(false);
      expect(first.seed).not.toBe(second.seed);
    });

    it("goes on alike from a clone and from a recorded state", async () => {
      const generator = seeded(Generator[algorithm]());
      await draw(generator, "rand", 200_000);
      await draw(generator, "randn", 3);
      const copies = [generator.clone(), Generator.restore(throughTheTrace(generator.state()))];
      const expected = await draw(generator, "randn", 5);
      for (const copy of copies) {
        expect(await draw(copy, "randn", 5)).toEqual(expected);
        expect(copy.state()).toEqual(generator.state());
      }
    });

    it("starts over when it is seeded again", async () => {
      const generator = seeded(Generator[algorithm]());
      const first = await draw(generator, "randn", 3);
      expect(await draw(seeded(generator), "randn", 3)).toEqual(first);
    });

    it("does not advance for an empty tensor", async () => {
      const generator = Generator[algorithm]();
      const before = generator.state();
      expect(await draw(generator, "randn", 0)).toEqual([]);
      expect(generator.state()).toEqual(before);
    });
  });

  it("makes more calls in each thread on a GPU with fewer multiprocessors", async () => {
    const generator = seeded(Generator.philox(1));
    await draw(generator, "rand", 2048 * 4 + 1);
    expect(generator.state()).toHaveProperty("offset", 8);
  });
});

describe("a state's description", () => {
  it.each([
    [0, "0 words"],
    [1, "1 word"],
    [624, "624 words"],
    [1024, "1,024 words"],
  ])("counts %d words of MT19937", async (size, words) => {
    const generator = seeded(Generator.mt19937());
    await draw(generator, "rand", size);
    expect(describeState(generator.state())).toBe(`MT19937, seed 42, ${words} drawn`);
  });

  it("shows a cached normal", async () => {
    const generator = seeded(Generator.mt19937());
    await draw(generator, "randn", 1);
    expect(describeState(generator.state())).toBe(
      "MT19937, seed 42, 4 words drawn, one normal cached",
    );
  });

  it.each<[GeneratorState, string]>([
    [{ algorithm: "philox", seed: "42", seeded: true, offset: 16 }, "Philox, seed 42, offset 16"],
    [Generator.philox().state(), "Philox, never seeded, offset 0"],
    [Generator.mt19937().state(), "MT19937, never seeded, 0 words drawn"],
    [
      { algorithm: "opaque", seed: "7", seeded: true, hash: "ab12" },
      "Unknown algorithm, seed 7, state hash ab12",
    ],
    [
      { algorithm: "mt19937", seed: "7", seeded: true, block: [1, 2], used: 3 },
      "MT19937, seed 7, position unknown (not within 250,000,000 words of the seed)",
    ],
  ])("reads well (%#)", (state, text) => {
    expect(describeState(state)).toBe(text);
  });
});
