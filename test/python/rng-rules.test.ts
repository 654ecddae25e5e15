import { expect, test } from "vitest";
import { caseRunner } from "../support/cases";
import { scratchFolder } from "../support/runs";

const run = caseRunner();
const scratch = scratchFolder();

const PRELUDE = `import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

def step(model, optimizer, x):
    optimizer.zero_grad()
    model(x).square().mean().backward()
    optimizer.step()
`;

async function reportOn(body: string) {
  const lines = `${PRELUDE}${body}`.split("\n");
  const report = await run(scratch.script("a.py", ...lines), { lanes: [] });
  const marked = lines.flatMap((text, index) => {
    const rule = /# (rng-.*)$/.exec(text)?.[1];
    return rule ? `${index + 1} ${rule}` : [];
  });
  return { report, marked };
}

test("faults in training are found on their lines", async () => {
  const { report, marked } = await reportOn(`
private = torch.Generator().manual_seed(1)
x = torch.ones(8, requires_grad=True)
def noisy(t):
    return (t * torch.rand(8, generator=private)).sin()
for _ in range(2):
    checkpoint(noisy, x, use_reentrant=True).sum().backward()  # rng-not-restored

model = nn.Sequential(nn.Linear(4, 4), nn.Dropout(0.5))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(3):
    torch.manual_seed(3)  # rng-reused
    step(model, optimizer, torch.randn(2, 4))
`);
  expect(report.findings.map(({ line, rule }) => `${line} ${rule}`)).toEqual(marked);
});

test("reseeding, saving and checkpointing on purpose are no fault", async () => {
  const { report } = await reportOn(`
def build():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout(0.5))
    nn.init.xavier_uniform_(model[0].weight)
    return model

for lr in (0.1, 0.01, 0.001):
    model = build()
    optimizer = torch.optim.SGD(model.parameters(), lr=lr)
    for _ in range(2):
        step(model, optimizer, torch.randn(3, 4))
        saved = {"rng": torch.get_rng_state()}

teacher, student = build(), build()
optimizer = torch.optim.SGD(student.parameters(), lr=0.1)
for epoch in range(3):
    torch.manual_seed(100 + epoch)
    step(student, optimizer, torch.randn(3, 4))
    with torch.no_grad():
        for slow, fast in zip(teacher.parameters(), student.parameters()):
            slow.lerp_(fast, 0.1)
        student(torch.randn(3, 4, generator=torch.Generator().manual_seed(7))).mean().item()

x = torch.randn(3, 4, requires_grad=True)
for reentrant in (False, True, False):
    student.zero_grad()
    torch.manual_seed(5)
    checkpoint(student, x, use_reentrant=reentrant).sum().backward()
checkpoint(student[0], x, use_reentrant=False, preserve_rng_state=False).sum().backward()
`);
  expect(report).toMatchObject({ error: null, findings: [] });
});
