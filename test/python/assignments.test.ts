import { test } from "vitest";
import { expectHints } from "../support/hints";
import { probe } from "../support/probe";

const LAYERS = `import torch
def widen(x):
    wide = torch.cat([x, x], 1)  # hint: wide float32[6, 8] cpu
    return wide
`;

const SCRIPT = `import torch
from torch import nn
from layers import widen
x = torch.ones(6, 4)  # hint: x float32[6, 4] cpu
literal = torch.tensor([1, 2])  # hint: literal int64[2] cpu
h = x.half().cuda()  # hint: h float16[6, 4] cuda:0
turned = x.t()  # hint: turned float32[4, 6] cpu
same = x.detach()  # hint: same float32[6, 4] cpu
row = x[0]  # hint: row float32[4] cpu
typed: torch.Tensor = x > 0  # hint: typed bool[6, 4] cpu
top, rest = x.split([2, 4])  # hint: top float32[2, 4] cpu; rest float32[4, 4] cpu
best, where = x.max(dim=1)  # hint: best float32[6] cpu; where int64[6] cpu
a, b = x.sum(0), x.sum(1)  # hint: a float32[4] cpu; b float32[6] cpu
index = x.max(dim=0).indices  # hint: index int64[4] cpu
long = (  # hint: long float64[] cpu
    x.double()
    + 1
).sum(
    dtype=torch.float64,
)
joined = torch.cat([x + i for i in range(2)])  # hint: joined float32[12, 4] cpu
w = widen(x)  # hint: w float32[6, 8] cpu
row += 1  # hint: row float32[4] cpu

number = x.sum().item()
size = (x + 1).shape
listed = [x * 2]
pair = x.max(dim=0)
pieces = x.chunk(1)
layer = nn.Linear(4, 3).half()
moved = layer.cuda()
array = x.abs().numpy()
out = (x * 3, None)
out = out[0]
gone = x * 4  # hint: gone float32[6, 4] cpu
gone = gone.detach().numpy()
text = """
y = x + 1
"""

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 3)
        self.scale = torch.ones(3)  # hint: self.scale float32[3] cpu
    def forward(self, x):
        x = self.fc(x)  # hint: x float32[6, 3] cpu
        scaled = x * self.scale  # hint: scaled float32[6, 3] cpu
        return scaled
model = Net()
for step in range(2):
    y = model(x)  # hint: y float32[6, 3] cpu
    part = y[: step + 1]  # hint: part float32[2, 3] cpu varies
    loss = part.sum()  # hint: loss float32[] cpu
    loss.backward()

def swap(t):
    first = t.sum(0)  # hint: first float32[4] cpu
    second = t.sum(1)  # hint: second float32[6] cpu
    return second + 0, first + 0, first * 2
first, second, _ = swap(x)  # hint: first float32[6] cpu; second float32[4] cpu
def count(t):
    n = t.flatten()  # hint: n float32[24] cpu
    return len(n + 1)
n = count(x)
broken = x.add(1).add(missing)
`;

test("an assignment has a hint only where it gave its variable that very tensor", async () => {
  const { trace } = await probe(SCRIPT, { files: { "layers.py": LAYERS } });
  const error = { type: "NameError", message: "", file: "script.py", line: trace.exception!.line };
  trace.apply({ t: "ended", status: "raised", error });
  expectHints(trace, "script.py", SCRIPT);
  expectHints(trace, "layers.py", LAYERS);
});
