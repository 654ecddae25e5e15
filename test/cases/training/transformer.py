"""A training step of a causal transformer layer, and then an evaluation.

Arguments: the device, and a dtype for autocast or "none". A third one forces an attention back end:
MATH, FLASH_ATTENTION, EFFICIENT_ATTENTION or CUDNN_ATTENTION.
"""

import contextlib
import sys

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

device, precision = sys.argv[1:3]
autocast = torch.autocast(device, getattr(torch, precision, None), enabled=precision != "none")
torch.manual_seed(0)
backend = sdpa_kernel(getattr(SDPBackend, sys.argv[3])) if sys.argv[3:] else contextlib.nullcontext()

embedding = nn.Embedding(20, 32, padding_idx=0)
layer = nn.TransformerEncoderLayer(32, 2, 48, dropout=0.0, activation="gelu", batch_first=True)
head = nn.Sequential(nn.RMSNorm(32), nn.Linear(32, 20))
model = nn.ModuleList([embedding, layer, head]).to(device)
optimizer = torch.optim.Adam(model.parameters())
tokens = torch.randint(20, (2, 9), device=device)
mask = nn.Transformer.generate_square_subsequent_mask(8, device=device)

with autocast, backend:
    logits = head(layer(embedding(tokens[:, :-1]), mask, is_causal=True))
    loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
loss.backward()
optimizer.step()

with torch.no_grad():
    print(loss.item(), layer.eval()(embedding(tokens)).mean())
