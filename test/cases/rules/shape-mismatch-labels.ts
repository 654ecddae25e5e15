import * as torch from "tensor-sleuth";

const labels = torch.tensor([1, 2, 3], { dtype: "int64" }); // expect error: shape-mismatch "holds 3 at [2]" "Subtract 1"
const logits = new torch.nn.Linear(4, 3).forward(torch.ones([3, 4]));
torch.nn.functional.crossEntropy(logits, labels);
