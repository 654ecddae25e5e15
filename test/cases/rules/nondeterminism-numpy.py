import numpy as np
import torch


def run():
    torch.manual_seed(0)
    noise = torch.from_numpy(np.random.randn(4))  # expect: nondeterminism "np.random.seed"
    return torch.randn(4) + noise


print(torch.equal(run(), run()))
