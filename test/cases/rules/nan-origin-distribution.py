import torch

counts = torch.tensor([[1.0, 3.0], [0.0, 0.0]])
shares = counts / counts.sum(1, keepdim=True)  # expect error: nan-origin
torch.distributions.Categorical(probs=shares)
