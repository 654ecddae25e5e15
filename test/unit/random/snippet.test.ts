import { expect, test } from "vitest";
import { snippetRecorder } from "../../support/snippet";

const { record, recordFile } = snippetRecorder();

const ATTEMPT = "const attempt = (f) => { try { f(); } catch (e) { console.log(e.message); } };";

test("the founding fork restores the CPU's generator, and the GPU's escapes", async () => {
  const { trace } = await recordFile("test/cases/founding/fork-rng.ts");
  const [fork] = trace.random.forks.values();
  const inside = trace.random.steps.slice(fork.firstStep, fork.endStep!);
  expect(inside.map((step) => `${step.action} ${step.generator.device} ${step.site.line}`)).toEqual(
    ["save cpu 4", "draw gpu 4", "restore cpu 4"],
  );
  expect(trace.comparisons).toMatchObject([{ passed: false, site: { line: 9 } }]);
});

test("a fork restores both devices, after an exception and after a promise too", async () => {
  const { lines } = await record([
    `${ATTEMPT} torch.manualSeed(42);`,
    'const draw = () => [torch.rand([3]), torch.rand([3], { device: "gpu" })];',
    'const states = () => console.log(`${torch.getRngState()}; ${torch.getRngState("gpu")}`);',
    "console.log(torch.forkRng(() => draw().length)); states();",
    'attempt(() => torch.forkRng(() => { draw(); throw new Error("inside"); })); states();',
    "torch.forkRng({ enabled: false }, draw); states();",
    "torch.forkRng(async () => { await null; draw(); }).then(states);",
  ]);
  const fresh = "MT19937, seed 42, 0 words drawn; Philox, seed 42, offset 0";
  const drawn = "MT19937, seed 42, 3 words drawn; Philox, seed 42, offset 4";
  expect(lines).toEqual(["2", fresh, "inside", fresh, drawn, drawn]);
});

test.each(["cpu", "gpu"])("every random function on %s takes a generator", async (device) => {
  const { lines } = await record([
    `const device = "${device}"; const x = () => torch.full([2, 9], 0.5, { device });`,
    "const { init, functional } = torch.nn;",
    "const draws = [(o) => torch.rand([9], { device, ...o }), (o) => torch.randn([9], { device, ...o }),",
    "  (o) => torch.randint(99, [9], { device, ...o }), (o) => torch.randperm(9, { device, ...o }),",
    "  (o) => torch.randLike(x(), o), (o) => torch.randnLike(x(), o), (o) => torch.randintLike(x(), 2, 99, o),",
    "  (o) => x().uniform_(1, 2, o), (o) => x().normal_(o), (o) => x().random_(99, o), (o) => x().bernoulli_(o),",
    "  (o) => x().bernoulli(o), (o) => x().multinomial(5, true, o), (o) => functional.dropout(x(), o),",
    "  ...['uniform_', 'normal_', 'xavierUniform_', 'xavierNormal_', 'kaimingUniform_', 'kaimingNormal_']",
    "    .map((name) => (o) => init[name](x(), o))];",
    "console.log(draws.filter((draw) => {",
    "  torch.manualSeed(7); const expected = draw({}); const state = torch.getRngState(device);",
    "  const generator = new torch.Generator(device).manualSeed(7);",
    "  const isSame = draw({ generator }).equal(expected) && generator.getState().equals(state);",
    "  return !isSame || !torch.getRngState(device).equals(state);",
    "}).join());",
  ]);
  expect(lines).toEqual([""]);
});

test("states are saved, restored and cloned, and misuse is refused", async () => {
  const { lines, trace } = await record([
    `${ATTEMPT} const generator = new torch.Generator().manualSeed(-1);`,
    "torch.randn([1], { generator }); const state = generator.getState(); const twin = generator.cloneState();",
    "const next = torch.randn([3], { generator }); torch.setRngState(state);",
    "console.log(torch.randn([3]).equal(next), torch.randn([3], { generator: twin }).equal(next), twin.initialSeed());",
    'torch.manualSeed(5, "gpu"); console.log(torch.initialSeed("cuda"), torch.initialSeed() === 5n);',
    'attempt(() => torch.setRngState(state, "gpu")); attempt(() => torch.rand([1], { generator: 3 }));',
    'attempt(() => torch.rand([1], { generator, device: "gpu" }));',
    "attempt(() => torch.randint(5, 5, [1])); attempt(() => torch.zeros([3]).multinomial(1));",
  ]);
  expect(lines.slice(0, 2)).toEqual(["true true 18446744073709551615n", "5n false"]);
  expect(lines.slice(2).join("\n")).toMatch(
    /does not fit a gpu.*must be a torch.Generator.*generator is on cpu.*less than high.*all zero/s,
  );
  expect(trace.random.steps.map(({ action }) => action).join(" ")).toBe(
    "create seed draw save create draw restore draw draw seed",
  );
});

test("the multiprocessor count sets how far a large draw advances", async () => {
  const source = [
    'torch.manualSeed(1); torch.rand([20000], { device: "gpu" });',
    'console.log(`${torch.getRngState("gpu")}`);',
  ];
  // One multiprocessor runs 2,048 threads, and each of their calls gives four numbers.
  const { lines } = await record(source, { cudaMultiprocessors: 1 });
  expect(lines).toEqual(["Philox, seed 1, offset 12"]);
});

test("threefry gives the values of Nx's documentation and tests", async () => {
  const { lines, trace } = await record([
    "const { key, split, foldIn, uniform, normal, randint } = torch.threefry;",
    "const used = (seed) => split(key(seed))[1];",
    "show(key(999999999999)); show(torch.stack(split(key(1701)))); show(foldIn(key(42), 99));",
    'show(uniform(used(1701))); show(uniform(used(1701), [3, 2], { dtype: "float16" }));',
    'show(uniform(key(44), 0, 100, [], { dtype: "bfloat16" }));',
    'show(uniform(key(44), 0, 100, [], { dtype: "float64" }));',
    'show(randint(used(1701), 1, 100, [3, 2], { dtype: "uint32" }));',
    'show(randint(key(44), 0, 100, [], { dtype: "uint8" })); show(randint(key(44), 0, 100));',
    'show(normal(used(42))); show(normal(key(44), 0, 100, [], { dtype: "float64" }));',
  ]);
  const values = lines.map((line) => JSON.parse(line));
  expect(values.slice(0, -2).map((value) => [value].flat(2))).toEqual([
    [232, 3567587327],
    [56197195, 1801093307, 961309823, 1704866707],
    [2015327502, 1351855566],
    [0.9728643894195557],
    [0.75390625, 0.6484375, 0.7294921875, 0.21484375, 0.09765625, 0.0693359375],
    // 100 · 55/128 to the nearest bfloat16. Nx's own test truncates it to 42.75.
    [43],
    [49.70372348385783],
    [9, 20, 19, 6, 71, 15],
    [12],
    [10],
  ]);
  expect(values.at(-2)).toBeCloseTo(1.3694695234298706, 6);
  expect(values.at(-1)).toBeCloseTo(-0.7426618728545261, 6);
  expect(trace.random.steps.slice(2, 4)).toMatchObject([
    { action: "split", generator: { library: "threefry" }, after: { key: [0, 1701] } },
    { action: "draw", after: { key: [961309823, 1704866707] } },
  ]);
});
