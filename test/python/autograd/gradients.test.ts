import { beforeAll, expect, test } from "vitest";
import { opTable } from "../../../engine/ops/table";
import { formulaOf, parseName } from "../../../engine/snippet/autograd/table";
import { snippetRecorder } from "../../support/snippet";
import { runTwins, snippetOf, type Twin } from "../../support/twins";

const each = (names: string, make: (name: string) => string) => names.split(" ").map(make);
const lines = (text: string) => text.trim().split(/\s*[\n;]\s*/);

/** a and b are [3, 4], v is [4] and x is [2, 4, 3, 4], all in (0, 1). i is [2, 0, 2]. */
const cases: Twin[] = [
  ...each(
    "neg exp exp2 expm1 log log2 log10 log1p sqrt rsqrt reciprocal sin cos tan asin acos atan sinh cosh tanh asinh atanh erf erfc sigmoid frac floor ceil round trunc sign square nanToNum tril triu diag sum mean prod max min median var std nansum norm",
    (name) => `a.${name}()`,
  ),
  ...each(
    "add sub mul div pow remainder fmod maximum minimum fmax fmin atan2 hypot logaddexp copysign clampMin clampMax mv matmul",
    (name) => `a.${name}(v)`,
  ),
  ...each(
    "sum mean prod amax amin logsumexp cumsum cumprod softmax logSoftmax var std unsqueeze",
    (name) => `a.${name}(1)`,
  ),
  ...each(
    "max min median sort topk cummax cummin unbind split varMean stdMean",
    (name) => `a.${name}(1)[0]`,
  ),
  ...each(
    "relu relu6 hardtanh leakyRelu elu silu mish hardsigmoid hardswish softplus logsigmoid gelu glu normalize",
    (name) => `F.${name}(a.sub(0.5).mul(9))`,
  ),
  ...each(
    "mseLoss l1Loss smoothL1Loss huberLoss binaryCrossEntropy binaryCrossEntropyWithLogits klDiv crossEntropy",
    (name) => `F.${name}(a, b, { reduction: "sum" })`,
  ),
  ...each(
    "exp_() sin_() relu_() mul_(v) div_(v) pow_(2) add_(v) copy_(v) clamp_(0.3,0.6) zero_()",
    (call) => `a.mul(b).${call}`,
  ),
  ...each(
    "constant reflect replicate circular",
    (mode) => `F.pad(x, [1, 2, 2, 0], { mode: "${mode}" })`,
  ),
  ...each("1 3 Infinity", (order) => `a.sub(b).norm(${order}, 1)`),
  ...lines(`
    a.sub(b).abs(); a.add(1).acosh(); a.pow(3); a.sub(v, { alpha: 3 }); torch.rsub(a, v); a.clamp(v, b)
    a.lerp(b, v); a.lerp(b, 0.3); a.addcmul(b, v, { value: 2 }); a.addcdiv(b, v, { value: 2 })
    torch.where(a.gt(b), a, v); a.div(v, { roundingMode: "floor" }); a.maximum(a.clone()); a.varMean(0)[1]
    a.sub(0.2).relu().prod(1); a.sub(0.3).relu().cumprod(1); a.sub(0.9).relu().amax(0); x.sum([0, -1], true)
    x.permute([2, 0, -1, 1]).reshape([3, -1]); v.expand([2, 3, 4]); a.narrow(1, 1, 2); a.select(0, -1)
    x.diagonal(1, 1, 3); a.unfold(1, 2, 1); a.unsqueeze(0).squeeze(); v.diag(); a.flip([1]); a.roll([1], [1]); a.repeat([2, 1, 2])
    torch.cat([a, b, a], -1); torch.stack([a, b], 1); a.indexSelect(0, i); a.indexAdd(0, i, b, { alpha: 2 })
    a.indexFill(0, i, v.sum()); a.indexCopy(0, i.narrow(0, 0, 2), b.narrow(0, 0, 2)); a.gather(1, i.view([1, 3]))
    a.scatter(0, i.view([1, 3]), b.narrow(0, 0, 1).narrow(1, 0, 3)); a.scatterAdd(1, i.view([3, 1]), b.narrow(1, 0, 1)); a.scatter(1, i.view([3, 1]), 2)
    a.maskedFill(a.gt(b), v.sum()); a.maskedSelect(v.gt(0.4)); a.indexPut([i.narrow(0, 0, 2)], v); F.embedding(i, a, { paddingIdx: 0 })
    v.vdot(v); a.sub(b).sgn().mul(a).add(b); a.selectScatter(v, 0, 1); a.sliceScatter(b.narrow(1, 0, 2), { dim: 1, step: 2 })
    a.mm(b.t()); v.dot(v); x.matmul(a.t()); x.matmul(x.mT); v.addmm(a.t(), b, { beta: 2, alpha: 3 }); a.sum(1).addmv(b, v)
    v.baddbmm(x.select(0, 0).mT, x.select(0, 1)); torch.einsum("ij,kj->ik", a, b); torch.cdist(a, b)
    torch.cdist(a, b, { computeMode: "use_mm_for_euclid_dist" }); F.linear(x, a, b.sum(1)); F.cosineSimilarity(a, v)
    F.conv2d(x, x.view([4, 2, 3, 4]), v, { padding: 1, groups: 2, stride: 2 }); F.conv2d(x, x, null, { padding: "same" })
    F.conv1d(x.select(0, 0), x.select(0, 1), v, { padding: 2 }); F.convTranspose2d(x, x.view([4, 2, 3, 4]), null, { stride: 2, outputPadding: 1 })
    F.maxPool2d(x, 2, { ceilMode: true }); F.avgPool2d(x, 2, { padding: 1 }); F.maxPool1d(a, 2); F.avgPool1d(a, 2); F.adaptiveAvgPool2d(x, [2, 3])
    F.interpolate(x, { scaleFactor: 1.5 }); F.interpolate(x, { size: [5, 3], mode: "bilinear" }); F.interpolate(x.select(0, 0), { size: 7, mode: "linear" })
    F.layerNorm(x, [4], v, b.sum(0)); F.groupNorm(x, 2, v, b.sum(0)); F.rmsNorm(x, [4], v); F.batchNorm(x, null, null, v, b.sum(0), { training: true })
    F.batchNorm(x, v.detach(), v.detach(), v); F.scaledDotProductAttention(x, x.sin(), x.cos(), { isCausal: true })
    F.scaledDotProductAttention(a, b, b, { attnMask: a.mm(b.t()) }); F.nllLoss(a, i); F.dropout(a, 0.4); F.oneHot(i).mul(a.narrow(1, 0, 3))
    F.crossEntropy(a, i, { weight: v.detach(), labelSmoothing: 0.1, ignoreIndex: 0 }); F.crossEntropy(x, i.view([3, 1]).expand([2, 3, 4]))
    F.binaryCrossEntropyWithLogits(a, b, { posWeight: v.detach() }); F.mseLoss(a, v)
    after(a.mul(2), "select", 0, 1, "mul_", v); after(a.mul(2).t(), "narrow", 0, 1, 2, "copy_", b.sum(1))
    after(a.detach().clone(), "select", 0, 1, "add_", v); after(a.mul(2).view([12]), "narrow", 0, 2, 5, "sigmoid_")
    a.erfinv(); a.logit(); a.deg2rad(); a.rad2deg(); a.trace(); a.take(i); a.kthvalue(2, 1)[0]; a.xlogy(v)
    a.sinc(); a.logaddexp2(v); a.maskedScatter(a.gt(b), b)
    v.addbmm(x.select(0, 0).mT, x.select(0, 1))
    a.mul(b).t_().exp(); a.mul(b).select(0, 0).mul_(v).sin()`),
  ["a.index([i, '1:4:2'])", "a[i, 1:4:2]"],
];

let twins: Awaited<ReturnType<typeof runTwins>>;
const recorder = snippetRecorder();

beforeAll(async () => {
  twins = await runTwins(recorder, cases, {
    parameters: "a, b, v, x, i",
    snippet: `
      /** Changes a view of whole in place, and returns whole. */
      function after(whole, view, ...rest) {
        const at = rest.findIndex((item) => typeof item === "string");
        whole[view](...rest.slice(0, at))[rest[at]](...rest.slice(at + 1));
        return whole;
      }
      const data = [[3, 4], [3, 4], [4], [2, 4, 3, 4]];
      torch.manualSeed(1);
      const leaves = data.map((shape) => torch.rand(shape, { dtype: "float64", requiresGrad: true }));
      const indices = torch.tensor([2n, 0n, 2n]);
      function run(f) {
        for (const leaf of leaves) leaf.grad = null;
        const y = f(...leaves, indices);
        y.backward(torch.rand(y.shape, { dtype: "float64" }));
        return [y, ...leaves.flatMap((leaf) => leaf.grad ?? [])];
      }`,
    python: `
def after(whole, view, *rest):
    at = [isinstance(item, str) for item in rest].index(True)
    getattr(getattr(whole, view)(*rest[:at]), rest[at])(*rest[at + 1:])
    return whole
torch.manual_seed(1)
leaves = [torch.rand(s, dtype=torch.float64, requires_grad=True) for s in [[3, 4], [3, 4], [4], [2, 4, 3, 4]]]
torch.Tensor.var_mean, torch.Tensor.std_mean = (lambda *a: torch.var_mean(*a)), (lambda *a: torch.std_mean(*a))
def run(f):
    for leaf in leaves: leaf.grad = None
    y = f(*leaves, torch.tensor([2, 0, 2]))
    y.backward(torch.rand(y.shape, dtype=torch.float64))
    return [y, *(leaf.grad for leaf in leaves if leaf.grad is not None)]`,
  });
}, 240_000);

// PyTorch's hardsigmoid_backward multiplies by 1/6 rounded to float32.
test.each(cases.map((twin, i) => [snippetOf(twin), i] as const))("%s", (text, i) =>
  twins.expectSame(i, text.includes("hardsigmoid") ? 2 ** -23 : 1e-10),
);

test("autograd knows that each view op of the snippets above is one", () => {
  const views = twins.trace.ops.filter(({ name }) => opTable.get(name)?.definition.kind === "view");
  const unknown = views.map(({ name }) => parseName(name)).filter((op) => !formulaOf(op)?.isView);
  expect(new Set(unknown.map(({ op }) => op))).toEqual(
    new Set(["detach", "lift_fresh", "_unsafe_view"]),
  );
});
