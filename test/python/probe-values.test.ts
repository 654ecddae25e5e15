import { expect, test } from "vitest";
import { dtypeNames } from "../../kernels/dtype";
import { denseBytes } from "../../kernels/elements";
import { probe } from "../support/probe";

/** `show(x)` is one op that reads `x`, and prints the bytes that PyTorch holds for it. */
const PRELUDE = `
import torch
from torch.utils._python_dispatch import _disable_current_modes
def show(x):
    torch.ops.aten.alias(x) # show
    with _disable_current_modes():
        dense = x.detach().clone(memory_format=torch.contiguous_format).reshape(-1)
        print(bytes(dense.view(torch.uint8).tolist()).hex())
`;

async function recordAndCompare(body: string, shown: number) {
  const run = await probe(PRELUDE + body);
  expect(run.exit, run.stderr).toEqual({ code: 0, signal: null });
  expect(run.trace.notices).toEqual([]);
  const recorded = run
    .opsAt("show")
    .map((op) => Buffer.from(denseBytes(run.folder.read(op.inputs[0]))).toString("hex"));
  expect(recorded).toEqual(run.stdout.split(/\r?\n/).slice(0, -1));
  expect(recorded).toHaveLength(shown);
  return run;
}

test("every dtype is saved bit for bit, dense and strided", async () => {
  await recordAndCompare(
    `
for name in ${JSON.stringify(dtypeNames)}:
    x = (torch.arange(24.0).reshape(4, 6) * 1.7).to(getattr(torch, name))
    show(x)
    x[:, ::2].copy_(x[:, 1::2].clone())
    show(x.t())
`,
    dtypeNames.length * 2,
  );
});

test("views store nothing, and writes store only their region", async () => {
  const { lastAt, numbers } = await recordAndCompare(
    `
x = torch.arange(12.0).reshape(3, 4) # made
column = x[:, 1] # view
column.mul_(10) # part
show(x)
show(x.view(torch.int16)[1:, 2:5])
x.add_(1) # whole
show(column)
x.t_() # metadata
y = x * 2 # permuted
show(y)
out = torch.empty(0)
torch.add(x, 1, out=out) # out
show(out)
torch._foreach_add_([x[0], x[2], y], 0.5) # foreach
show(x)
show(y)
show(torch.empty(0).set_(torch.tensor([1.0, 2.0]).untyped_storage()))
show(torch.zeros(0, 3))
norm = torch.nn.BatchNorm1d(3)
norm(y) # norm
show(norm.running_var)
with torch.inference_mode():
    norm(y)
    show(y.t().contiguous())
show(norm.running_mean)
try:
    y.index_add_(0, torch.tensor([0, 9]), torch.ones(2, 3))
except (IndexError, RuntimeError):
    show(y)
`,
    13,
  );
  const made = lastAt("made").outputs[0]!;
  expect(lastAt("view").inputs[0]).toBe(made);
  expect(lastAt("view").outputs[0]!.version).toBe(made.version);
  const [{ before, after }] = lastAt("part").writes;
  expect([numbers(before), numbers(after)]).toEqual([
    [1, 5, 9],
    [10, 50, 90],
  ]);
  expect(after.version!.parent).toBe(made.version);
  expect(after.version!.bytes!.length).toBe(12);
  const whole = lastAt("whole").outputs[0]!.version!;
  expect(whole.parent).toBeNull();
  expect(lastAt("metadata").writes).toEqual([]);
  expect(lastAt("metadata").outputs[0]!.version).toBe(whole);
  expect(lastAt("permuted").outputs[0]!.strides).toEqual([1, 4]);
  expect(lastAt("permuted").outputs[0]!.version!.region!.shape).toEqual([12]);
  const [resized] = lastAt("out").writes;
  expect([resized.before.shape, resized.after.shape]).toEqual([[0], [4, 3]]);
  expect(lastAt("foreach").outputs).toEqual([]);
  expect(lastAt("foreach").writes).toHaveLength(3);
  expect(lastAt("norm").writes).toHaveLength(2);
});

test("writes that dispatch no op, and reused addresses, give no stale bytes", async () => {
  const { opsAt, lastAt } = await recordAndCompare(
    `
import ctypes, numpy
array = numpy.arange(4.0)
borrowed = torch.from_numpy(array)
show(borrowed)
array[2] = -1
show(borrowed)
own = torch.ones(40000) # own
window = own.numpy()
own.sum() # unchanged
window[39999] = 7
show(own[39990:])
raw = torch.ones(3, dtype=torch.uint8)
ctypes.memset(raw.data_ptr(), 9, 2)
show(raw)
show(torch.ones(3).apply_(lambda each: each + 1))
filled = torch.empty(5)
filled.numpy()[:] = 0
show(filled)
for i in range(20):
    show(torch.tensor([float(i)]))
pair = torch.ones(2, dtype=torch.complex64)
parts = torch.view_as_real(pair)
pair.conj().copy_(torch.tensor([1j, 2j]))
show(parts)
`,
    27,
  );
  expect(lastAt("unchanged").inputs[0]).toBe(lastAt("own").outputs[0]);
  const [first, second] = opsAt("show").map((op) => op.inputs[0].version!);
  expect([first.op, second.op]).toEqual([null, null]);
  expect(second.parent).toBe(first);
});

test("empty has no bytes until written", async () => {
  const { lastAt, folder, numbers } = await probe(`import torch
x = torch.empty(2, 3) # empty
x[0] = 4 # row
x.sum() # read
`);
  expect(lastAt("empty").outputs[0]!.version!.region).toBeNull();
  expect(numbers(lastAt("row").writes[0].after)).toEqual([4, 4, 4]);
  expect(() => folder.read(lastAt("read").inputs[0])).toThrow("never written");
});

test("tensors with no plain bytes are named by kind", async () => {
  const { lastAt, trace, exit, stdout, stderr } = await probe(`import torch
from torch.testing._internal.two_tensor import TwoTensor
x = torch.eye(2)
x.to_sparse() * 2 # sparse_coo
torch.ones(2, device="meta") + 1 # meta
torch.quantize_per_tensor(x, 0.1, 0, torch.qint8) # quantized
torch.nested.nested_tensor([x[0], x[1, :1]]) * 2 # nested
TwoTensor(x, x.clone()) + 1 # subclass
torch.ones(2, dtype=torch.complex64).conj() # conjugate view
print(torch.func.vmap(torch.func.grad(lambda v: (v * v).sum()))(x).tolist())
print(torch.func.jacfwd(lambda v: v * 3)(x[0]).tolist())
print(torch.func.functionalize(lambda v: v.clone().add_(1))(x).tolist())
`);
  expect(exit.code, stderr).toBe(0);
  expect(trace.notices).toEqual([]);
  for (const kind of ["sparse_coo", "meta", "quantized", "nested", "subclass", "conjugate view"]) {
    const output = lastAt(kind).outputs[0]!;
    expect([output.kind, output.version]).toEqual([kind, null]);
  }
  expect(stdout.trim().split(/\r?\n/)).toEqual([
    "[[2.0, 0.0], [0.0, 2.0]]",
    "[[3.0, 0.0], [0.0, 3.0]]",
    "[[2.0, 1.0], [1.0, 2.0]]",
  ]);
});

test("arguments, scalars and draws", async () => {
  const { lastAt, opsAt, trace, stdout } = await probe(`import torch, numpy
torch.rand(1) # unseeded
torch.manual_seed(5)
x = torch.rand(3) # seeded
torch.rand(2, generator=torch.Generator().manual_seed(2**63 + 1)) # own
q = torch.ones(1, 1, 2, 8)
torch.nn.functional.scaled_dot_product_attention(q, q, q) # attention
torch.full((2,), -0.0, dtype=torch.float16) # full
x.clamp(float("-inf"), 2**60) # clamp
torch.equal(x, x) # equal
print(x) # print
key = numpy.random.RandomState(5)
key.bytes(4)
print([x.sum().item(), *key.get_state()[1][:2].tolist()]) # item
`);
  const [sum, ...block] = JSON.parse(stdout.trim().split("\n").at(-1)!);
  expect(lastAt("unseeded").draw!.before.seeded).toBe(false);
  expect(lastAt("seeded").draw).toMatchObject({
    generator: { device: "cpu", isDefault: true },
    before: { algorithm: "mt19937", seed: "5", seeded: true, used: 624 },
    after: { block, used: 3 },
  });
  expect(lastAt("own").draw).toMatchObject({
    generator: { isDefault: false },
    after: { seed: "9223372036854775809", used: 2 },
  });
  expect(lastAt("attention").draw).toBeUndefined();
  expect(lastAt("full").args).toEqual([[2], { float: "-0" }]);
  expect(lastAt("full").kwargs).toMatchObject({ dtype: "float16", device: "cpu" });
  expect(lastAt("clamp").args.slice(1)).toEqual([
    { float: "-Infinity" },
    { int: "1152921504606846976" },
  ]);
  expect(lastAt("equal").scalar).toBe(true);
  expect(lastAt("item").scalar).toEqual({ float: sum });
  expect(opsAt("print")).toEqual([]);
  expect(Object.keys(trace.environment).sort()).toEqual(["devices", "platform", "python", "torch"]);
});
