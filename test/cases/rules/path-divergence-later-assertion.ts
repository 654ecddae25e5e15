import * as torch from "tensor-sleuth";

const x = torch.tensor([1, 2, 4, 8]);
const unbiased = x.var(); // expect error: path-divergence "comparison on line 7"
const biased = x.sub(x.mean()).pow(2).mean();
torch.equal(unbiased, biased);
torch.testing.assertClose(unbiased, biased);
