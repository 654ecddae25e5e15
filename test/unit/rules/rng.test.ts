import { describe, expect, test } from "vitest";
import { Lineage } from "../../../engine/rules/evidence/lineage";
import { rngNotRestored } from "../../../engine/rules/rng-not-restored";
import { caseRunner } from "../../support/cases";
import { scratchFolder } from "../../support/runs";
import { WrittenTrace } from "../../support/written-trace";

const run = caseRunner();
const scratch = scratchFolder();

/** The first of `lines` is line 1. */
async function reportOn(lines: string[]) {
  const [first, ...rest] = lines;
  const file = scratch.script("a.ts", `import * as torch from "tensor-sleuth"; ${first}`, ...rest);
  return run(file, { lanes: [] });
}

const gpu = '{ device: "gpu" }';
const seeded = (seed: number) => `new torch.Generator().manualSeed(${seed})`;

const faulty: Record<string, { lines: string[]; found: string; fix: string }> = {
  "a device's generator escapes a fork, in a loop": {
    lines: [
      'const peek = () => torch.forkRng({ devices: ["cpu"] }, () =>',
      `  torch.rand([3], ${gpu}));`,
      "const draws = [0, 1, 2].map(peek);",
      "torch.testing.assertClose(draws[2], draws[0]);",
    ],
    found: "rng-not-restored error 2",
    fix: 'Add "gpu" to `devices`',
  },
  "a private generator escapes a fork": {
    lines: [
      `const generator = ${seeded(3)};`,
      "for (const _ of [0, 1]) torch.forkRng({}, () => torch.rand([3], { generator }));",
    ],
    found: "rng-not-restored warning 2",
    fix: "getState()",
  },
  "a restore misses the device": {
    lines: [
      "const state = torch.getRngState();",
      `const a = torch.rand([8], ${gpu});`,
      "torch.setRngState(state);",
      `torch.testing.assertClose(torch.rand([8], ${gpu}), a);`,
    ],
    found: "rng-not-restored error 3",
    fix: 'torch.getRngState("gpu")',
  },
  "a helper's reseed leaks": {
    lines: [
      "function preview() {",
      "  torch.manualSeed(5);",
      "  return torch.rand([2]);",
      "}",
      "for (let i = 0; i < 3; i++) {",
      "  preview();",
      "  torch.randn([6]);",
      "}",
    ],
    found: "rng-reused warning 2",
    fix: "generator of its own",
  },
  "a loop reseeds with one value": {
    lines: [
      "let x = torch.zeros([4]);",
      "for (let i = 0; i < 4; i++) {",
      "  torch.manualSeed(9);",
      "  x = x.mul(0.9).add(torch.randn([4]));",
      "}",
    ],
    found: "rng-reused warning 3",
    fix: "Seed once",
  },
  "two generators share a seed": {
    lines: [
      `const x = torch.randn([8], { generator: ${seeded(1)} });`,
      `const noise = torch.randn([8], { generator: ${seeded(1)} });`,
      "x.add(noise.mul(0.1));",
    ],
    found: "rng-reused warning 2",
    fix: "its own seed",
  },
  "a key is used twice": {
    lines: [
      "const key = torch.threefry.key(4);",
      "const a = torch.threefry.normal(key, [4]);",
      "a.add(torch.threefry.uniform(key, [4]));",
    ],
    found: "rng-reused warning 3",
    fix: "split",
  },
  "one seed on two devices, and a difference after more maths": {
    lines: [
      "torch.manualSeed(2);",
      "const a = torch.randn([8]).exp();",
      `const b = torch.randn([8], ${gpu}).exp();`,
      'console.log(a.sub(b.to("cpu")).abs().max().item());',
    ],
    found: "rng-device-streams warning 3",
    fix: '.to("gpu")',
  },
};

const healthy: Record<string, string[]> = {
  "reseeding to compare runs, or to start models alike": [
    "const setSeed = () => torch.manualSeed(0);",
    "const model = () => { setSeed(); return torch.randn([4, 4]); };",
    "const runOnce = () => model().matmul(torch.randn([4, 4]));",
    "const runs = [0, 1, 2].map(runOnce);",
    "torch.testing.assertClose(runs[0], runs[1]);",
    "torch.stack(runs).mean();",
    "setSeed();",
    "const a = torch.rand([4]);",
    "setSeed();",
    "a.sub(torch.rand([4])).abs().max().item();",
  ],
  "seeds that vary, and a preview in a fork": [
    "let x = torch.zeros([4]);",
    "for (let epoch = 0; epoch < 3; epoch++) {",
    "  for (const sample of [1, 2]) {",
    "    torch.manualSeed(sample);",
    "    x = x.add(torch.randn([4]));",
    "  }",
    "  torch.forkRng({}, () => { torch.manualSeed(0); return x.add(torch.randn([4])); });",
    "}",
  ],
  "a private generator in a fork for the default one, and a state that is only saved": [
    `const generator = ${seeded(3)};`,
    "for (const _ of [0, 1]) {",
    "  torch.forkRng({}, () => torch.rand([3]).add(torch.rand([3], { generator })));",
    "  torch.getRngState();",
    "}",
  ],
  "two devices that are not compared, and a draw that is moved": [
    "torch.manualSeed(0);",
    "const x = torch.randn([8]);",
    `const noise = torch.randn([8], ${gpu});`,
    'x.to("gpu").sub(noise).tanh();',
    'torch.testing.assertClose(x.to("gpu").exp().to("cpu"), x.exp());',
  ],
  "split keys, and one key to check that it repeats": [
    "const { key, split, normal } = torch.threefry;",
    "const [a, b] = split(key(1));",
    "const sum = normal(a, [4]).add(normal(b, [4]));",
    "const again = key(2);",
    "torch.testing.assertClose(normal(again, [4]),",
    "  normal(again, [4]));",
  ],
};

describe("the rules about generators", () => {
  test.each(Object.entries(faulty))("find that %s", async (_, { lines, found, fix }) => {
    const { findings, error } = await reportOn(lines);
    const listed = findings.map(({ rule, severity, line }) => `${rule} ${severity} ${line}`);
    expect(listed, error?.message).toEqual([found]);
    expect(findings[0].fix).toContain(fix);
  });

  test.each(Object.entries(healthy))("are quiet on %s", async (_, lines) => {
    expect(await reportOn(lines)).toMatchObject({ error: null, findings: [] });
  });
});

describe("a fork_rng that assumes CUDA", () => {
  function findingsFor(device: string, standInLimit: boolean) {
    const { folder } = new WrittenTrace(scratch.fresh());
    const failure = "Torch not compiled with CUDA enabled";
    const fork = { id: 0, kind: "fork", site: 0, deviceType: "cuda" } as const;
    folder.record({ t: "forkEntered", ...fork, devices: [device], failure });
    const raised = { type: "AssertionError", message: failure, file: "a.py", line: 1 };
    folder.record({ t: "exception", ...raised, standInLimit });
    return rngNotRestored({ trace: folder.trace, lineage: new Lineage(folder.trace) });
  }

  test("is given device_type", async () => {
    expect(await findingsFor("xpu", false)).toMatchObject([
      { severity: "error", line: 1, fix: expect.stringContaining('device_type="xpu"') },
    ]);
  });

  test("is not blamed for a missing CUDA device, or for the stand-in's limits", async () => {
    expect(await findingsFor("cuda:0", false)).toEqual([]);
    expect(await findingsFor("xpu", true)).toEqual([]);
  });
});
