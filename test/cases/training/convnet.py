"""A training step of a convolutional net, and then an evaluation.

Arguments: the device, and a dtype for autocast or "none".
"""

import sys

import torch
from torch import nn

device, precision = sys.argv[1:3]
autocast = torch.autocast(device, getattr(torch, precision, None), enabled=precision != "none")
torch.manual_seed(0)
# TF32 is a real divergence.
torch.backends.cudnn.allow_tf32 = False

model = nn.Sequential(
    nn.Conv2d(3, 8, 3, padding=1),
    nn.BatchNorm2d(8),
    nn.ReLU(inplace=True),
    nn.MaxPool2d(3, stride=2, padding=1),
    nn.Conv2d(8, 8, 3, padding=2, dilation=2, groups=2, bias=False),
    nn.GroupNorm(2, 8),
    nn.AvgPool2d(2),
    nn.ConvTranspose2d(8, 4, 3, stride=2),
    nn.AdaptiveAvgPool2d(2),
    nn.Flatten(),
    nn.BatchNorm1d(16),
    nn.Linear(16, 5),
).to(device)
optimizer = torch.optim.Adam(model.parameters())
images = torch.randn(4, 3, 12, 12, device=device)
labels = torch.randint(5, (4,), device=device)

with autocast:
    loss = nn.functional.cross_entropy(model(images), labels)
loss.backward()
optimizer.step()

with autocast, torch.no_grad():
    print(loss.item(), model.eval()(images).argmax(1))
