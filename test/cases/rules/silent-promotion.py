import numpy as np
import torch

stamps = 1_700_000_000_000 + torch.arange(0, 4000, 1000)
seconds = stamps / 1000  # expect: silent-promotion "4 distinct values became 1" "floor division"
print(seconds - seconds[0])

users = torch.tensor([20_000_001, 20_000_003])
table = torch.stack([users, torch.rand(2)], dim=1)  # expect: silent-promotion "20,000,001"
print(table[:, 0].long())

kept = torch.where(users > 0, users, torch.zeros(2))  # expect: silent-promotion "int64"
print(kept.long())

print(users == torch.tensor([20_000_000.0]))  # expect: silent-promotion "before comparing"

epoch = torch.tensor(1.7e9, dtype=torch.float64)
times = epoch + torch.arange(4.0)  # expect: silent-promotion "no dimensions"
print(times.diff())

harmless = torch.rand(3) + torch.from_numpy(np.ones(3))
print(harmless)

layer = torch.nn.Linear(3, 2).bfloat16()
batch = torch.rand(2, 3).bfloat16()
shifted = batch + torch.ones(3)  # expect error: silent-promotion "float32" "torch.bfloat16"
layer(shifted.relu())
