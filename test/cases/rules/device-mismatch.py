import torch
from torch import nn


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(4, 4)
        self.positions = torch.zeros(8, 4)  # expect error: device-mismatch "`self.positions` is a plain attribute" "register_buffer"

    def forward(self, x):
        return self.project(x + self.positions[: len(x)])


Encoder().to("cuda")(torch.ones(2, 4, device="cuda"))
