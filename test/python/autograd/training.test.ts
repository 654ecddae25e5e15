import { beforeAll, test } from "vitest";
import { snippetRecorder } from "../../support/snippet";
import { runTwins, type Twin } from "../../support/twins";

const mlp =
  "new nn.Sequential(new nn.Linear(6, 8), new nn.ReLU(), new nn.Dropout(0.3), new nn.Linear(8, 3))";
const sgd = "optim.SGD, settings({ lr: 0.1, momentum: 0.9, nesterov: true, weightDecay: 0.01 })";
const adam = "optim.Adam, settings({ lr: 0.01, eps: 0.001, weightDecay: 0.1 })";
const adamW = "optim.AdamW, settings({ lr: 0.01, eps: 0.001 })";

/** The model, the input's shape, the optimizer, and whether it runs under autocast. */
const programs: Record<string, Twin> = {
  "an MLP with SGD": `[${mlp}, [5, 6], ${sgd}, false]`,
  "a convolutional net with Adam": `[new nn.Sequential(new nn.Conv2d(2, 4, 3, { padding: 1 }), new nn.BatchNorm2d(4), new nn.GELU(), new nn.MaxPool2d(2), new nn.ConvTranspose2d(4, 2, 2), new nn.GroupNorm(1, 2), new nn.Flatten(), new nn.Linear(18, 3), new nn.RMSNorm(3)), [5, 2, 4, 4], ${adam}, false]`,
  "a transformer layer with AdamW": `[new nn.Sequential(new nn.TransformerEncoderLayer(8, 2, { dimFeedforward: 12, dropout: 0, batchFirst: true }), new nn.Flatten(), new nn.Linear(24, 3)), [5, 3, 8], ${adamW}, false]`,
  "a transformer layer with dropout": `[new nn.Sequential(new nn.TransformerEncoderLayer(8, 2, { dimFeedforward: 12, normFirst: true }), new nn.Flatten()), [5, 3, 8], ${sgd}, false]`,
  "an MLP under autocast": `[${mlp}, [5, 6], ${sgd}, true]`,
};

let twins: Awaited<ReturnType<typeof runTwins>>;
const recorder = snippetRecorder();

beforeAll(async () => {
  twins = await runTwins(recorder, Object.values(programs), {
    parameters: "",
    snippet: `
      const settings = (given) => given;
      function run(f) {
        const [model, shape, Optimizer, options, enabled] = f();
        const optimizer = new Optimizer(model.parameters(), options);
        const [x, y] = [torch.rand(shape), torch.tensor([0n, 2n, 1n, 1n, 0n])];
        for (let step = 0; step < 3; step++) {
          optimizer.zeroGrad();
          torch.autocast({ dtype: "bfloat16", enabled }, () => F.crossEntropy(model.forward(x), y)).backward();
          nn.utils.clipGradNorm_(model.parameters(), 0.5);
          optimizer.step();
        }
        const output = torch.autocast({ dtype: "bfloat16", enabled }, () => model.eval().forward(x));
        return [output, ...Object.values(model.stateDict())];
      }`,
    python: `
settings = dict
def run(f):
    model, shape, Optimizer, options, enabled = f()
    optimizer = Optimizer(model.parameters(), **options)
    x, y = torch.rand(shape), torch.tensor([0, 2, 1, 1, 0])
    for step in range(3):
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled):
            loss = F.cross_entropy(model(x), y)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
    with torch.autocast("cpu", torch.bfloat16, enabled):
        return [model.eval()(x), *model.state_dict().values()]`,
  });
}, 240_000);

test.each(Object.keys(programs).map((name, i) => [name, i] as const))(
  "three steps of %s end at PyTorch's weights",
  (name, i) => twins.expectSame(i, name.includes("autocast") ? 2 ** -8 : 2e-5),
);
