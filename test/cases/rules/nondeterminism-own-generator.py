import random

import torch


def run(source):
    torch.manual_seed(0)
    order = torch.tensor(source.sample(range(32), 32))  # expect error: nondeterminism "random.Random(seed)"
    return torch.randn(32)[order].cumsum(0)


assert torch.equal(run(random.Random(1)), run(random.Random(1)))
torch.testing.assert_close(run(random.Random()), run(random.Random()))
