// Attention in float16 gives NaN rows. Run "Tensor Sleuth: Run Snippet" to see where they start.
import * as torch from "tensor-sleuth";

torch.manualSeed(0);
const half = { dtype: "float16", device: "gpu" } as const;
const queries = torch.randn([2, 8, 64]).mul(34).to(half);
const keys = queries.add(torch.randn([2, 8, 64], half));
const values = torch.randn([2, 8, 64], half);

const scores = queries.bmm(keys.transpose(1, 2));
const weights = scores.div(8).softmax(-1);
const output = weights.bmm(values);
console.log(output.sum(-1));
