import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import type { Op } from "../../engine/trace/trace";
import { isCompiledCall } from "../../engine/trace/twins";
import { runCli, runForReport } from "../support/cli";
import { besidePlainPython } from "../support/plain-python";
import { probe, temporaryFolder, testPython } from "../support/probe";

const casePath = (name: string) => path.join(__dirname, "..", "cases", name);
const outcomes = (ops: Op[]) =>
  ops.filter(isCompiledCall).map(({ twin }) => twin?.comparison?.note ?? twin?.comparison?.outcome);

test("TorchScript calls get a twin, unless that would repeat a side effect", async () => {
  const { trace, opsAt, stdout } = await besidePlainPython(`import torch
torch.manual_seed(0)
def project(bias, a, b, scale: float = 1.0):
    return torch.addmm(bias, a, b) * scale
a, b, bias = ((torch.randn(*size) * 4).half() for size in ((4, 6), (6, 5), (5,)))
gap = (project(bias, a, b).double() - torch.jit.script(project)(bias, b=b, a=a).double()).abs() # addmm
print((gap > 0).sum().item(), gap.max().item())
model = torch.jit.script(torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2), torch.nn.Dropout()))
model(torch.randn(3, 2)).sum().backward() # module
print(model.state_dict(), [p.grad for p in model.parameters()], torch.rand(1))
@torch.jit.script
def bump(x, y):
    x.add_(1)
    return y * 2
x = torch.zeros(4)
print(bump(x[1:], x[:3]), x) # alias
@torch.jit.script
def loud(x):
    print("once")
    return x + 1
loud(x) # print
class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = 0
    def forward(self, x):
        self.calls += 1
        return x + 1
counter = torch.jit.script(Counter())
counter(x) # attribute
total = torch.zeros(4)
traced = torch.jit.trace(lambda v: total.add_(v) + 1, x, check_trace=False)
print(traced(x), total, counter.calls) # constant
layer = torch.jit.trace(torch.nn.Linear(4, 2), x, check_trace=False)
for _ in range(16):
    layer(x) # loop
`);
  const [differing, largest] = stdout.split(/\s/).map(Number);
  const call = opsAt("addmm").find(isCompiledCall)!;
  expect(differing).toBeGreaterThan(0);
  expect(call.twin?.comparison).toEqual({ outcome: "different", differing, total: 20, largest });
  const names = (link: "within" | "twinOf") =>
    trace.ops.filter((op) => op[link] === call).map(({ name }) => name.split(".")[1]);
  expect(names("within")).toEqual(["mm", "add", "mul"]);
  expect(names("twinOf")).toEqual(["addmm", "mul"]);
  expect(outcomes(opsAt("module"))).toEqual(["identical"]);
  expect(outcomes(opsAt("alias"))).toEqual(["identical"]);
  expect(outcomes(opsAt("print"))).toEqual(["it prints"]);
  expect(outcomes(opsAt("attribute"))).toEqual(["it writes to an attribute"]);
  expect(outcomes(opsAt("constant"))[0]).toMatch(/not among its arguments/);
  expect(outcomes(opsAt("loop")).filter((one) => one === "identical")).toHaveLength(9);
});

test("each torch.compile graph is a step with a twin, forward and backward", async () => {
  const { trace, opsAt, numbers } = await besidePlainPython(`import torch
from torch.utils.checkpoint import checkpoint
torch.manual_seed(0)
calls = []
def f(x, state):
    calls.append(1)
    state.add_(1)
    y = torch.nn.functional.dropout(x.sin()) # sin
    print("break")
    return y * x # product
x, state = torch.ones(3, requires_grad=True), torch.zeros(2)
compiled = torch.compile(f, backend="aot_eager")
compiled(x, state).sum().backward() # call
print(calls, state, x.grad, torch.rand(1))
model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
fast = torch.compile(model, backend="aot_eager")
checkpoint(fast, torch.randn(4, 3), use_reentrant=False).square().sum().backward() # module
print(model.state_dict(), model[0].weight.grad)
def swap(graph, inputs):
    for node in graph.graph.nodes:
        if node.target == "relu":
            node.target = "abs"
    graph.recompile()
    return graph
torch.compile(lambda v: v.relu(), backend=swap)(torch.tensor([-3.0, 1.0])) # rewritten
@torch.library.custom_op("demo::loud", mutates_args=())
def loud(v: torch.Tensor) -> torch.Tensor:
    print("once")
    return v + 1
loud.register_fake(torch.empty_like)
torch.compile(lambda v: loud(v), backend="eager")(state) # custom
def pick(v, i):
    with torch.no_grad(), torch.autocast("cpu"):
        return v[i]
lenient = torch.compile(pick, backend=lambda graph, inputs: lambda v, i: (v[:1],))
print(lenient(state, torch.tensor([9]))) # failing
print(torch.is_grad_enabled(), torch.is_autocast_enabled("cpu"))
`);
  const steps = trace.ops.filter(isCompiledCall);
  expect(steps.slice(0, 4).map(({ name }) => name.replace("compiled.aot_eager", ""))).toEqual([
    "",
    "",
    ".backward",
    ".backward",
  ]);
  expect(outcomes(steps.slice(0, 4))).toEqual(Array(4).fill("identical"));
  expect(steps[0].writes.map(({ after }) => numbers(after))).toEqual([[1, 1]]);
  const sine = opsAt("sin").filter(({ name }) => /sin|cos/.test(name));
  expect(sine.map(({ twinOf }) => twinOf)).toEqual([steps[0], steps[3]]);
  expect(opsAt("product").find(({ name }) => name === "aten.mul.Tensor")?.twinOf).toBe(steps[1]);
  expect(new Set(outcomes(opsAt("module")))).toEqual(new Set(["identical"]));
  expect(opsAt("rewritten").find(isCompiledCall)?.twin?.comparison).toEqual({
    outcome: "different",
    differing: 1,
    total: 2,
    largest: 3,
  });
  expect(outcomes(opsAt("custom"))[0]).toMatch(/side effects/);
  expect(outcomes(opsAt("failing"))[0]).toMatch(/eager run failed with IndexError/);
});

test("Inductor drops a cast that its twin keeps, unless told to emulate it", async () => {
  const [faulty, fixed] = ["faulty", "fixed"].map((kind) =>
    fs.readFileSync(casePath(`${kind}/compiled-cast-differs.py`), "utf8"),
  );
  const { trace, stdout } = await probe(`${faulty}\n${fixed}`);
  const [eager, compiled, , emulated] = stdout.match(/[\d.]+/g)!.map(Number);
  expect([compiled, emulated]).toEqual([0, eager]);
  const [first, second] = trace.ops.filter(isCompiledCall);
  expect(first).toMatchObject({ name: "compiled.inductor", site: { line: 10 } });
  expect(first.twin?.comparison).toMatchObject({ outcome: "different", largest: eager });
  expect(second.twin?.comparison?.outcome).toBe("identical");
  const twin = trace.ops.filter(({ twinOf }) => twinOf === first);
  expect(twin.map(({ site }) => site.line)).toEqual([4, 5, 5, 5]);
}, 240_000);

test("the report shows the comparison, and a bundle keeps it", async () => {
  const bundle = path.join(temporaryFolder(), "addmm.repro.zip");
  const options = ["--python", testPython, "--lanes", "reference", "--bundle", bundle];
  const { report } = await runForReport(["run", casePath("founding/addmm-half.py"), ...options]);
  const twinOp = report.ops.find(({ twinOf }) => twinOf !== undefined);
  expect(twinOp?.checks.reference.verdict).toBe("identical");
  // One step of float16 at 2.0 is 2^-9.
  expect((await runCli(["open", bundle])).stdout).toContain(
    "Line 13: torchscript.affine. Differs from its eager twin in 1 of 6 elements, by up to 0.00195313.",
  );
});
