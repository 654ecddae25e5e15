import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { probe, testPython } from "../support/probe";

async function randomOf(text: string) {
  const run = await probe(text);
  expect(run.stderr).toBe("");
  const lineOf = (mark: string) => text.split("\n").findIndex((l) => l.endsWith(`# ${mark}`)) + 1;
  const { steps, forks } = run.trace.random;
  const stepsAt = (mark: string) => steps.filter(({ site }) => site.line === lineOf(mark));
  const forksAt = (mark: string) =>
    [...forks.values()].filter(({ site }) => site.line === lineOf(mark));
  const told = (some: typeof steps) =>
    some.map(({ action, generator }) => `${action} ${generator.library ?? generator.device}`);
  const inside = (fork: ReturnType<typeof forksAt>[number]) =>
    told(steps.slice(fork.firstStep, fork.endStep!)).join(", ");
  return { ...run, steps, lineOf, stepsAt, forksAt, told, inside };
}

test("records what happens to each generator, and the script sees no difference", async () => {
  const file = path.join(__dirname, "random", "generators.py");
  const run = await randomOf(fs.readFileSync(file, "utf8"));
  const { stepsAt, forksAt, told, inside, trace } = run;
  const bare = execFileSync(testPython, [file], { encoding: "utf8" });
  expect(run.stdout).toBe(bare);

  const expected = {
    "python seed": ["seed python"],
    seed: ["seed cpu"],
    save: ["save cpu"],
    restore: ["restore cpu"],
    create: ["create cpu"],
    "copy state": ["save cpu", "restore cpu"],
    "bad seed": [],
    disabled: [],
    "numpy seed": ["seed numpy"],
    "numpy save": ["save numpy"],
    "numpy restore": ["advance numpy", "restore numpy"],
  };
  for (const [mark, steps] of Object.entries(expected)) {
    expect(told(stepsAt(mark)), mark).toEqual(steps);
  }
  const stateAt = (mark: string) => stepsAt(mark).at(-1)!.after;
  expect(stateAt("python seed")).toMatchObject({ seed: "7", seeded: true });
  expect(stateAt("seed")).toMatchObject({ seed: "42", seeded: true, used: 624 });
  expect(stateAt("picked seed")).toMatchObject({ seeded: false });
  expect(stateAt("restore")).toEqual(stateAt("seed"));
  expect(stateAt("numpy restore")).toEqual(stateAt("numpy seed"));
  expect(stepsAt("clone")[0]!.cloneOf).toBe(stepsAt("create")[0]!.generator.id);
  expect(told(run.steps.slice(-2))).toEqual(["advance python", "advance numpy"]);

  // The spare is the number that the next draw gives.
  const [, single, , double] = bare.split("\n").map(Number);
  expect(stateAt("first normal")).toHaveProperty("spareNormal", expect.closeTo(single!, 6));
  expect(stateAt("second normal")).not.toHaveProperty("spareNormal");
  expect(stateAt("first double")).toHaveProperty("spareNormal", double);

  expect(forksAt("fork").map(inside)).toEqual(["save cpu, draw cpu, advance python, restore cpu"]);
  expect(forksAt("disabled")).toEqual([]);
  expect(forksAt("decorated")).toHaveLength(2);
  expect(forksAt("failing")).toMatchObject([
    { deviceType: "cpu", devices: ["nowhere"], failure: expect.stringContaining("get_rng_state") },
  ]);

  const checkpoints = forksAt("checkpoint");
  const eitherKind = [
    "checkpoint: save cpu, draw cpu",
    "recomputation: save cpu, restore cpu, draw cpu, restore cpu",
    "checkpoint: draw cpu",
    "recomputation: draw cpu",
  ];
  const described = checkpoints.map((fork) => `${fork.kind}: ${inside(fork)}`);
  expect(described).toEqual([...eitherKind, ...eitherKind]);
  for (const at of [1, 3, 5, 7]) expect(checkpoints[at]!.repeats).toBe(checkpoints[at - 1]);
  expect(stepsAt("checkpoint").filter((step) => !step.fork)).toEqual([]);

  const [close, far] = trace.comparisons;
  expect(trace.comparisons).toHaveLength(2);
  expect(close).toMatchObject({ passed: true, site: { line: run.lineOf("close") } });
  expect(far).toMatchObject({ passed: false, site: { line: run.lineOf("far") } });
  expect([far!.actual, far!.expected].map(run.numbers)).toEqual([
    [0, 0],
    [1, 1],
  ]);
});

test("follows the stand-in's generators, and leaves out the compiler's own use", async () => {
  const { steps, stepsAt, forksAt, told, inside, lineOf } = await randomOf(`
import random, torch
torch.manual_seed(1)  # early
torch.rand(1, device="xpu")  # draw
torch.xpu.manual_seed_all(2)  # seed
torch.xpu.set_rng_state_all(torch.xpu.get_rng_state_all())  # all
torch.Generator("xpu").manual_seed(3)  # private
with torch.random.fork_rng(devices=[0], device_type="xpu"):  # covered
    torch.rand(1, device="xpu")
with torch.random.fork_rng(devices=[], device_type="xpu"):  # escaped
    torch.rand(1, device="xpu")
def noisy(x):
    random.seed(4)  # compiled seed
    return x + torch.rand(2)
torch.compile(noisy, backend="eager")(torch.ones(2))
torch.get_rng_state()
`);
  expect(told(steps.slice(0, 3))).toEqual(["seed cpu", "seed xpu:0", "draw xpu:0"]);
  expect(told(stepsAt("early"))).toEqual(["seed cpu", "seed xpu:0"]);
  expect(stepsAt("draw")[0]!.before).toMatchObject({ seed: "1", seeded: true, offset: 0 });
  expect(told(stepsAt("seed"))).toEqual(["seed xpu:0"]);
  expect(told(stepsAt("all"))).toEqual(["save xpu:0", "restore xpu:0"]);
  expect(told(stepsAt("private"))).toEqual(["create xpu", "seed xpu"]);
  expect(forksAt("covered")).toMatchObject([{ deviceType: "xpu", devices: ["xpu:0"] }]);
  expect(forksAt("covered").map(inside)).toEqual([
    "save cpu, save xpu:0, draw xpu:0, restore cpu, restore xpu:0",
  ]);
  expect(forksAt("escaped").map(inside)).toEqual(["save cpu, draw xpu:0, restore cpu"]);
  const later = steps.slice(forksAt("escaped")[0]!.endStep!);
  expect(told(later)).toEqual(["seed python", "draw cpu", "save cpu"]);
  expect(later[0]!.site.line).toBe(lineOf("compiled seed"));
});
