import path from "node:path";
import { expect, test } from "vitest";
import { snippetRecorder } from "../support/snippet";

const { record, recordFile } = snippetRecorder();
const LEAF = "const w = torch.ones([2], { requiresGrad: true });";

test("what would give a wrong gradient throws", async () => {
  const cases: [string, RegExp][] = [
    [
      "const y = w.exp(); y.add_(1); y.sum().backward()",
      /ExpBackward0 on line 2 .* in place on line 2/,
    ],
    ["const y = w.exp(); y.detach().select(0, 0).zero_(); y.sum().backward()", /changed in place/],
    ["w.add_(1)", /a leaf tensor/],
    ["w.select(0, 0).add_(1)", /a view of a leaf/],
    ["const y = w.mul(2); torch.noGrad(() => y.select(0, 0)).mul_(2)", /made inside noGrad/],
    ["const y = w.exp().sum(); y.backward(); y.backward()", /a second time/],
    ["w.asStrided([1], [1]).sum().backward()", /as_strided.* has no derivative/],
    ["w.add(1, { out: torch.empty([2]) })", /records no gradient/],
    ["w.exp().backward()", /needs a gradient/],
    ["torch.noGrad(() => w.sum()).backward()", /has no gradient/],
    ["torch.noGrad(async () => w)", /no async callback/],
  ];
  const attempts = cases.map(
    ([code]) => `try { ${code}; console.log(); } catch (e) { console.log(e.message); }`,
  );
  const { lines } = await record([LEAF, ...attempts]);
  expect(lines).toEqual(cases.map(([, message]) => expect.stringMatching(message)));
});

test("gradients add up, are kept on request, and are recorded at the forward line", async () => {
  const { lines, trace, stderr } = await record([
    LEAF,
    "const h = w.mul(3).relu(); h.retainGrad(); const y = h.mul(h).sum();",
    "y.backward({ retainGraph: true }); show(h.grad); show(torch.autograd.grad(y, w, { retainGraph: true })[0]);",
    "y.backward(); show(w.grad); console.log(w); console.log(y); w.grad = null;",
    "let deep = w; for (let i = 0; i < 300; i++) deep = deep.add(1); deep.sum().backward(); show(w.grad);",
  ]);
  expect(stderr).toBe("");
  expect(lines).toEqual([
    "[6,6]",
    "[18,18]",
    "[36,36]",
    "tensor([1., 1.], requires_grad=True)",
    "tensor(18., grad_fn=<SumBackward0>)",
    "[1,1]",
  ]);
  const backwardOps = trace.ops.filter(({ name }) => name === "aten.threshold_backward.default");
  expect(backwardOps.map(({ site }) => site.line)).toEqual([2, 2, 2]);
});

test("autocast follows CUDA's lists on the GPU, and the CPU's on the CPU", async () => {
  const { lines } = await record([
    'for (const device of ["gpu", "cpu"]) torch.autocast({ dtype: "bfloat16" }, () => {',
    "const x = torch.ones([1, 2, 2], { device }); const low = x.bmm(x);",
    "const off = torch.autocast({ enabled: false }, () => x.matmul(x));",
    "console.log([low, low.matmul(x), low.exp(), low.sum(), low.softmax(0), low.softmax(0, { dtype: 'bfloat16' }), off].map((t) => t.dtype).join());",
    "});",
  ]);
  expect(lines).toEqual([
    "bfloat16,bfloat16,float32,float32,float32,bfloat16,float32",
    "bfloat16,bfloat16,bfloat16,bfloat16,bfloat16,bfloat16,float32",
  ]);
});

test("asStrided stays within the storage", async () => {
  const { lines } = await record([
    "const x = torch.arange(4); show(x.narrow(0, 0, 1).asStrided([2], [2], 1));",
    "try { x.asStrided([2], [2], 2); } catch (e) { console.log(e.message); }",
  ]);
  expect(lines.slice(0, 2)).toEqual(["[1,3]", expect.stringContaining("a storage of 5 elements")]);
});

test("a module finds its fields, and loads what another saved", async () => {
  const { lines } = await record([
    "const { nn } = torch; class Net extends nn.Module { gain = new nn.Parameter(torch.randn([1]));",
    "blocks = [new nn.BatchNorm1d(2, { affine: false })]; head = new nn.Linear(2, 1, { bias: false }); }",
    "const [a, b] = [new Net(), new Net()]; b.loadStateDict(a.stateDict());",
    "console.log(Object.keys(a.stateDict()).join(), a.gain.equal(b.gain));",
  ]);
  const buffers = "blocks.0.running_mean,blocks.0.running_var,blocks.0.num_batches_tracked";
  expect(lines).toEqual([`gain,${buffers},head.weight true`]);
});

test("a bfloat16 prediction and a float32 target pass through mseLoss and back", async () => {
  const { exit, stderr, trace } = await recordFile(
    path.join(__dirname, "../cases/founding/bf16-loss.ts"),
  );
  expect({ code: exit.code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(trace.ops.find(({ name }) => name === "aten.mse_loss_backward.default")?.site.line).toBe(
    9,
  );
});

test("backward ops name their forward op, and only autocast's own casts are marked", async () => {
  const { trace } = await record([
    "const w = torch.ones([2, 2], { requiresGrad: true });",
    "const y = torch.autocast({ dtype: 'bfloat16' }, () => w.to({ dtype: 'bfloat16' }).mm(w));",
    "y.sum().backward();",
  ]);
  const named = (name: string) => trace.ops.filter((op) => op.name === `aten.${name}.default`);
  const casts = named("_to_copy").filter((op) => !op.backward);
  expect(casts.map((op) => op.autocast)).toEqual([undefined, true]);
  const [forward, ...gradients] = named("mm");
  const mark = { node: "MmBackward0", forward: forward.index };
  expect([forward, ...gradients].map((op) => op.backward)).toEqual([undefined, mark, mark]);
});
