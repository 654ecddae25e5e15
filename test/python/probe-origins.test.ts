import { expect, test } from "vitest";
import { buildReport, reportOp } from "../../engine/report/report";
import type { Op } from "../../engine/trace/trace";
import { probe } from "../support/probe";

const short = (op: Op) => op.name.split(".")[1];

test("ops know their module, library frame and forward op, and tensors their names", async () => {
  const { trace, opsAt, lastAt, stdout } = await probe(`import torch, weakref
from torch import nn
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4))
    def forward(self, given):
        hidden = self.layers(given) # layers
        return hidden.tanh() # tanh
model = Model()
x = torch.randn(5, 3) # x
loss = model(x).sum() # loss
loss.backward()
torch.optim.Adam(model.parameters()).step() # step
model.layers[0](x) # part
x[0].zero_()
x.mul_(2) # write
x.detach() # detach
torch.testing.assert_close(x, x) # close
print(x, file=open(__import__("os").devnull, "w")) # print
def frees():
    big = torch.ones(4) # local
    storage = weakref.ref(big.untyped_storage())
    big.sum()
    del big
    return storage() is None
def keeps_locals():
    a = 1
    mine = locals()
    torch.ones(1)
    return sorted(mine)
class Lazy:
    __class__ = property(lambda self: print("touched"))
lazy, sparse, unborn = Lazy(), x.to_sparse(), nn.LazyLinear(2)
torch.vmap(torch.func.grad(lambda row: (row * 2).sum()))(x)
print(frees(), keeps_locals())
def fails():
    last = x + 1 # last
    raise ValueError
fails()
`);
  const nameOf = (op: Op) => reportOp(trace, op).outputs[0].name;
  const inputNames = (op: Op) => op.inputs.map((input) => trace.storages.nameOf(input));
  expect(trace.notices).toEqual([]);
  expect(stdout).toBe("True ['a']\n");

  const addmm = opsAt("layers").find((op) => short(op) === "addmm")!;
  expect(reportOp(trace, addmm)).toMatchObject({
    module: { path: "layers.0", class: "Linear" },
    library: { file: "torch/nn/modules/linear.py", function: "forward" },
  });
  expect(addmm.backward).toBeUndefined();
  const mm = opsAt("layers").find((op) => short(op) === "mm")!;
  expect(mm.backward).toEqual({ node: "AddmmBackward0", forward: addmm.index });
  expect(mm.scope).toBe(addmm.scope);
  expect(lastAt("part").scope?.module?.path).toBe("layers.0");
  expect(opsAt("tanh")[0].scope).toMatchObject({ module: { path: "", class: "Model" } });
  expect(opsAt("tanh")[0].scope?.library).toBeUndefined();
  expect(lastAt("step").scope?.library).toMatchObject({
    file: "torch/optim/adam.py",
    function: "_single_tensor_adam",
  });

  expect(inputNames(addmm).slice(0, 2)).toEqual(["layers.0.bias", "x"]);
  const norm = opsAt("layers").find((op) => short(op) === "native_batch_norm")!;
  expect(inputNames(norm)).toContain("layers.1.running_mean");
  expect(nameOf(norm)).toBe("hidden");
  expect(opsAt("step").flatMap(inputNames)).toContain("layers.0.weight.grad");
  expect(["x", "write", "local", "last"].map(lastAt).map(nameOf)).toEqual([
    "x",
    "x",
    "big",
    "last",
  ]);

  expect(opsAt("tanh").map(short)).toEqual(["tanh", "tanh_backward"]);
  // Older releases dispatch one `detach` twice.
  expect(new Set(opsAt("detach").map(short))).toEqual(new Set(["detach"]));
  expect([...opsAt("close"), ...opsAt("print")]).toEqual([]);
});

test("autocast's casts are marked, and settings are followed without a warning", async () => {
  const { trace, opsAt, lastAt, stdout, stderr } = await probe(`import torch, warnings
from tensor_sleuth_probe.precision import applied, read_settings
x, w = torch.ones(2, 2), torch.ones(2, 2, requires_grad=True) # start
with torch.autocast("cpu", dtype=torch.bfloat16):
    y = torch.nn.functional.linear(x, w) # linear
    x.bfloat16() @ x # mixed
    y.softmax(0, dtype=torch.float32) # keyword
    torch.nn.functional.mse_loss(y.float(), y) # loss
with torch.inference_mode(), torch.autocast("cpu", dtype=torch.bfloat16):
    x @ x # inference
before = read_settings()
with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    torch.backends.cudnn.allow_tf32 = False
    torch.set_float32_matmul_precision("high")
torch.set_default_dtype(torch.float64)
torch.set_flush_denormal(True)
x + 1 # changed
after = read_settings()
with applied(before):
    print(torch.get_default_dtype(), read_settings()["cuda.matmul.allow_tf32"])
print(read_settings() == after)
if hasattr(torch.backends, "fp32_precision"):
    torch.backends.cuda.matmul.fp32_precision = "ieee"
else:
    torch.backends.cuda.matmul.allow_tf32 = False
x + 1 # both
`);
  const marks = (mark: string) =>
    opsAt(mark)
      .filter((op) => /^(_to_copy|to)$/.test(short(op)))
      .map((op) => op.autocast ?? false);
  expect(stdout).toBe("torch.float32 false\nTrue\n");
  expect(stderr).not.toMatch(/tf32/i);
  expect(trace.notices).toEqual([]);
  expect(["linear", "mixed", "keyword", "loss", "inference"].map(marks)).toEqual([
    [true, true],
    [false, true],
    [false],
    [false, true],
    [true, true],
  ]);
  expect(lastAt("start").settings).toMatchObject({
    autocast: "off",
    "cudnn.allow_tf32": "true",
    float32_matmul_precision: "highest",
    flush_denormal: "false",
  });
  expect(lastAt("linear").settings.autocast).toBe("cpu bfloat16");
  expect(lastAt("changed").settings).toMatchObject({
    autocast: "off",
    "cudnn.allow_tf32": "false",
    "cuda.matmul.allow_tf32": "true",
    float32_matmul_precision: "high",
    default_dtype: "float64",
    flush_denormal: "true",
  });
  expect(lastAt("both").settings["cuda.matmul.allow_tf32"]).toBe("false");
});

test("live and peak bytes follow storages, and the survivors name their line", async () => {
  const { trace, lastAt } = await probe(`import torch
kept = torch.zeros(1000) # kept
view = kept[:10]
big = torch.zeros(5000, dtype=torch.float64) # peak
del big, kept
grown = torch.zeros(1) # grown
grown.resize_(100)
gone = torch.zeros(7)
del gone
`);
  trace.apply({ t: "ended", status: "ok", error: null });
  const report = buildReport(trace);
  expect(report.memory).toEqual([
    { device: "cpu", peakBytes: 44_000, peakOp: lastAt("peak").index, finalBytes: 4400 },
  ]);
  const alive = [...trace.storages.byId.values()].filter(({ isFreed }) => !isFreed);
  expect(alive.map(({ op }) => op)).toEqual([lastAt("kept").index, lastAt("grown").index]);
  expect(report.ops[1].outputs[0].name).toBe("view");
});
