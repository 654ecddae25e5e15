"""A training step of a multilayer perceptron.

Arguments: the device, and a dtype for autocast or "none".
"""

import sys

import torch
from torch import nn

device, precision = sys.argv[1:3]
autocast = torch.autocast(device, getattr(torch, precision, None), enabled=precision != "none")
torch.manual_seed(0)

model = nn.Sequential(
    nn.Linear(12, 32), nn.ReLU(), nn.Dropout(0.1), nn.Linear(32, 16), nn.GELU(), nn.Linear(16, 5)
).to(device)
optimizer = torch.optim.Adam(model.parameters())
features = torch.randn(8, 12, device=device)
labels = torch.randint(5, (8,), device=device)

with autocast:
    loss = nn.functional.cross_entropy(model(features), labels)
loss.backward()
optimizer.step()
print(loss.item())
