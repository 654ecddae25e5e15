// One affine map in float16, fused and split. The split one rounds twice, so they differ.
import * as torch from "tensor-sleuth";

const half = { dtype: "float16", device: "gpu" } as const;
const bias = torch.tensor([-7.2227], half);
const left = torch.tensor([[0.7109, -4.8516], [-0.6484, 2.6719]], half);
const right = torch.tensor([[-3.6816, -7.9023, -3.7266], [1.0547, 4.1719, -1.1328]], half);

const fused = torch.addmm(bias, left, right);
const split = left.mm(right).add(bias);
console.log(fused.sub(split));
