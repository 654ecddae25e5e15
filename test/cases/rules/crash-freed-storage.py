import torch

shard = torch.ones(1000)
shard.untyped_storage().resize_(0)
shard.sum()  # expect error: crash "in `sum`" "past the end of its storage"
