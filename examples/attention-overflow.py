# Attention in float16 gives NaN rows. Run "Tensor Sleuth: Run Snippet" to see where they start.
import torch

torch.manual_seed(0)
queries = (torch.randn(2, 8, 64) * 34).half()
keys = queries + torch.randn(2, 8, 64).half()
values = torch.randn(2, 8, 64).half()

scores = queries @ keys.transpose(1, 2)
weights = (scores / 8).softmax(-1)
output = weights @ values
print(output.sum(-1))
