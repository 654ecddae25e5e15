import { beforeAll, test } from "vitest";
import { snippetRecorder } from "../../support/snippet";
import { runTwins } from "../../support/twins";

const attention = "new nn.MultiheadAttention(4, 2, { batchFirst: true })";
const above = "torch.ones([3, 3]).triu(1).bool()";
const padding = "torch.tensor([[false, false, true], [false, true, false]])";

/** A module, and a call of it. x and y are [2, 3, 4] in (0, 1), and i is [2, 4] classes. */
const cases = [
  ["new nn.Embedding(3, 4)", "forward(i).mul(x.sum())"],
  ["new nn.Embedding(3, 4, { paddingIdx: 1 })", "forward(i).mul(x.sum())"],
  ["new nn.Conv1d(3, 2, 2)", "forward(x)"],
  ["new nn.Conv1d(3, 6, 2, { stride: 2, padding: 1, dilation: 2, groups: 3 })", "forward(x)"],
  ...[
    "MSELoss()",
    'L1Loss({ reduction: "sum" })',
    "SmoothL1Loss({ beta: 0.25 })",
    "HuberLoss({ delta: 0.25 })",
    "BCELoss({ weight: torch.rand([4]) })",
    "BCEWithLogitsLoss({ posWeight: torch.rand([4]) })",
    'KLDivLoss({ reduction: "batchmean" })',
  ].map((loss) => [`new nn.${loss}`, "forward(x, y)"]),
  ["new nn.CrossEntropyLoss({ weight: torch.rand([3]), labelSmoothing: 0.1 })", "forward(x, i)"],
  ["new nn.NLLLoss({ ignoreIndex: 1 })", "forward(x, i)"],
  [attention, `forward(x, x, x, { attnMask: ${above} })[0]`],
  [attention, "forward(x, y, y, { attnMask: torch.rand([4, 3, 3]) })[1]"],
  [attention, `forward(x, y, y, { keyPaddingMask: ${padding}, needWeights: false })[0]`],
  [attention, `forward(x, x, x, { attnMask: ${above}, keyPaddingMask: ${padding} })[0]`],
  [attention, `forward(x, x, x, { attnMask: ${above}, isCausal: true, needWeights: false })[0]`],
];

let twins: Awaited<ReturnType<typeof runTwins>>;
const recorder = snippetRecorder();

beforeAll(async () => {
  const programs = cases.map(([made, call]) => `[keep(${made}), kept[0].${call}]`);
  twins = await runTwins(recorder, programs, {
    parameters: "x, y, i",
    snippet: `
      const kept = [];
      const keep = (module) => (kept[0] = module);
      function run(f) {
        const [x, y] = [torch.rand([2, 3, 4], { requiresGrad: true }), torch.rand([2, 3, 4])];
        const [module, output] = f(x, y, torch.tensor([[0n, 2n, 1n, 1n], [2n, 0n, 0n, 1n]]));
        output.square().sum().backward();
        return [output, x.grad, ...[...module.parameters()].map((p) => p.grad).filter(Boolean)];
      }`,
    python: `
kept = [None]
def keep(module):
    kept[0] = module
    return module
def run(f):
    x, y = torch.rand([2, 3, 4], requires_grad=True), torch.rand([2, 3, 4])
    module, output = f(x, y, torch.tensor([[0, 2, 1, 1], [2, 0, 0, 1]]))
    output.square().sum().backward()
    return [output, x.grad, *(p.grad for p in module.parameters() if p.grad is not None)]`,
  });
}, 240_000);

test.each(cases.map(([made, call], i) => [made, call, i] as const))(
  "%s gives PyTorch's output and gradients for %s",
  (_made, _call, i) => twins.expectSame(i, 2e-5),
);
