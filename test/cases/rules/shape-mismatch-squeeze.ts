import * as torch from "tensor-sleuth";

const scores = [3, 1].map((batch) => {
  const pooled = torch.ones([batch, 1, 4]).squeeze(); // expect error: shape-mismatch "[1, 1, 4] into [4]" "squeeze(1)"
  return pooled.matmul(torch.ones([4, 2]));
});
torch.cat(scores);
