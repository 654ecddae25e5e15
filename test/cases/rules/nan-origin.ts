import * as torch from "tensor-sleuth";

const h = torch.tensor([2, 410], { dtype: "float16" });
const energy = h.mul(h); // expect: overflow "168,100" "into 0"
console.log(h.mul(energy.mean().rsqrt()).toList());

const likelihood = torch.full([60], 0.1).prod(); // expect: underflow "1e-60"
console.log(likelihood.log().item());

const x = torch.tensor([0, 4], { requiresGrad: true });
const roots = x.sqrt(); // expect: nan-origin "derivative of `sqrt`" "clampMin"
roots.sum().backward();

const cosine = torch.tensor([0.5, 1.0000001]);
const angle = cosine.acos(); // expect error: nan-origin "from 1.0000001"
if (angle.isnan().any().item()) throw new Error("The angle is NaN.");
