import path from "node:path";
import { expect, test } from "vitest";
import { runForReport } from "../support/cli";
import { scratchFolder } from "../support/runs";

const scratch = scratchFolder();
const cases = path.join(__dirname, "..", "cases");

async function findingsOf(file: string) {
  const python = process.env.TENSOR_SLEUTH_TEST_PYTHON as string;
  const { report } = await runForReport(["run", file, "--python", python, "--lanes", "reference"]);
  expect(report.status).toBe("ok");
  return report.findings;
}

const script = (...lines: string[]) => scratch.script("a.py", "import torch", ...lines);

test("names the product that overflowed, not the softmax that shows the NaN", async () => {
  const findings = await findingsOf(path.join(cases, "faulty", "half-attention-nan-output.py"));
  expect(findings).toMatchObject([{ rule: "overflow", severity: "warning", line: 8 }]);
  expect(findings[0].chain.map(({ line }) => line)).toEqual(expect.arrayContaining([8, 9, 10]));
});

test("gives the element, also when the infinity turns into a clean zero", async () => {
  const findings = await findingsOf(
    script("x = torch.tensor([2.0, 410.0]).half()", "energy = x * x", "print(x / energy * 400)"),
  );
  expect(findings).toMatchObject([{ rule: "overflow", line: 3 }]);
  expect(findings[0].message).toContain("168,100 from 410 and 410 at [1]");
  expect(findings[0].message).toContain("beyond float16's 65,504");
});

test("gives one finding for a loop", async () => {
  const lines = ["for _ in range(20):", "    print(torch.full((2,), 20.0).half().exp())"];
  expect(await findingsOf(script(...lines))).toHaveLength(1);
});

test.each([
  ["an infinity that is the right answer", "print(torch.ones(2) / torch.zeros(2))"],
  ["an infinity that was asked for", "print(torch.full((2,), float('-inf')).exp())"],
  [
    "an overflow with no consequence",
    "print(torch.ones(2) / (1 + torch.tensor([1., 200.]).exp()))",
  ],
])("is quiet on %s", async (_, line) => {
  expect(await findingsOf(script(line))).toEqual([]);
});

test("is quiet on gradients whose overflow a loss scaler catches", async () => {
  const file = script(
    "torch.manual_seed(0)",
    "model = torch.nn.Linear(8, 1)",
    "optimizer = torch.optim.SGD(model.parameters(), lr=0.01)",
    'scaler = torch.amp.GradScaler("cpu")',
    "for step in range(4):",
    "    optimizer.zero_grad()",
    '    with torch.autocast("cpu", dtype=torch.float16):',
    "        loss = (model(torch.randn(2, 8)) - 3).float().square().mean()",
    "    scaler.scale(loss).backward()",
    "    scaler.step(optimizer)",
    "    scaler.update()",
    "assert scaler.get_scale() < 65536",
  );
  expect(await findingsOf(file)).toEqual([]);
});
