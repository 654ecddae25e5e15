# ends: raised
import torch
import torch.nn.functional as F
from torch import nn

head = nn.Linear(3, 2)
inputs, wanted = torch.ones(4, 3), torch.full((4, 2), 0.5)
classes = torch.tensor([0, 1, 1, 0])

with torch.autocast("cpu", dtype=torch.bfloat16):
    guess = head(inputs)
    F.mse_loss(guess, wanted)
    F.l1_loss(guess, wanted)
    F.cross_entropy(guess, wanted)
F.mse_loss(guess.float(), wanted)
F.cross_entropy(guess, classes)

for refused in (inputs.double(), inputs.cuda(), inputs.t()):
    try:
        head(refused)
    except RuntimeError:
        pass

assert inputs.shape == (3, 4), f"wrong shape or dtype on device {inputs.device}"
