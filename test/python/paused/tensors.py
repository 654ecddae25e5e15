"""Pauses among tensors of every kind. The test evaluates expressions at each `breakpoint()`."""

import random

import numpy as np
import torch
from safetensors import safe_open
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

grid = torch.arange(24.0).reshape(2, 3, 4)
shadowed = torch.zeros(1)
calls = []


def holds(path, expected):
    """Whether the file's one tensor, as safetensors reads it, has the bits of `expected`."""
    with safe_open(path, "pt") as file:
        (name,) = file.keys()
        found = file.get_tensor(name)
    if (found.dtype, found.shape) != (expected.dtype, expected.shape):
        return False
    return found.numel() == 0 or torch.equal(bits(found), bits(expected))


def bits(tensor):
    return tensor.detach().flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8)


def counted():
    calls.append(None)
    return grid


def generator_states():
    states = (torch.get_rng_state().tolist(), np.random.get_state()[1:], random.getstate())
    return hash(repr(states))


class OpLog(TorchDispatchMode):
    ops = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.ops.append(func)
        return func(*args, **(kwargs or {}))


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.tensor([1.0, 2.0, 3.0]))
        self.__private = torch.tensor([7])

    def forward(self):
        shadowed = torch.ones(2)  # noqa: F841
        exec = locals = "rebound"  # noqa: F841
        squares = self.weight * self.weight
        freed = torch.ones(1000)
        freed.untyped_storage().resize_(0)
        fake = FakeTensorMode().from_tensor(grid)  # noqa: F841
        breakpoint()
        return squares.sum()


def mapped(column):
    breakpoint()
    return column.sum()


model = Model()
model().backward()
with OpLog(), torch.device("meta"):
    breakpoint()
    pass
torch.vmap(torch.vmap(torch.func.grad(mapped), in_dims=1), in_dims=2)(grid)
