import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
N = 4
a, b = torch.randn(N, requires_grad=True), torch.randn(N)
x, y = torch.randn(N, N), torch.randn(N, N)
labels = torch.tensor([0, 2, 2, 1])

# All pairs, asked for.
print((a[:, None] * b).sum(), (a.view(-1, 1) - b).abs().mean(), (a[:, None] - b[None]).square().sum())
print((labels.unsqueeze(1) == torch.arange(N)).float().mean())
rows = torch.arange(N).unsqueeze(1)
causal = rows >= torch.arange(N)
print(causal.sum(), x.masked_fill(~causal, -1e9).softmax(1))
print((rows * torch.exp(-torch.arange(N) / 2)).sin().sum())
print(x.square().sum(1, keepdim=True) + y.square().sum(1) - 2 * x @ y.T)
print((torch.randn(N, 1) - b).abs().argmin(1))

# The overlap of every mask with every other, for matching them.
guesses = torch.rand(N, 3, 3).unsqueeze(1)
overlaps = (guesses * torch.rand(N, 3, 3)).sum((2, 3))
print(overlaps.argmax(1), overlaps.sum(1))

# Ranking losses and kernels.
scores = nn.Linear(N, 1)(x)
F.softplus(scores - scores.T).mean().backward(retain_graph=True)
(scores - scores.squeeze(1)).sigmoid().mean().backward()
positives = a.unsqueeze(1)
(1 - (positives - b)).relu().mean().backward()
(-((a[:, None] - b) ** 2)).exp().mean().backward()
wins = (b[:, None] > labels).float()
F.binary_cross_entropy_with_logits(a[:, None] - b, wins).backward()

# The mean against a constant is the same over all pairs.
print(F.mse_loss(nn.Linear(N, 1)(x), torch.ones(N)))

# Square tensors, with each reduction on its own axis.
print(x + b, (x - x.mean(0)) / x.std(0), x / x.sum(1, keepdim=True), x.T / x.sum(1))
print(x @ y.T / y.norm(dim=1), x @ x.T / x.norm(dim=1))
adjacency = torch.rand(N, N)
scale = adjacency.sum(1).rsqrt()
print(scale[:, None] * adjacency * scale)
