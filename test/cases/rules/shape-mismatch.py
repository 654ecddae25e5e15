import torch
import torch.nn.functional as F
from torch import nn

maps = nn.Conv2d(1, 2, 3)(torch.ones(4, 1, 8, 8))
rows = maps.view(-1, 36)  # expect error: shape-mismatch "[4, 2, 6, 6] into [8, 36]" "72 elements"
logits = nn.Linear(36, 3)(rows)
F.cross_entropy(logits, torch.tensor([0, 1, 2, 0]))
