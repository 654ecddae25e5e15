"""Prints all that it can see of its generators. A line's comment names it for the test."""

# ruff: noqa: E402
import copy
import pickle
import random
import traceback

random.seed(7)  # python seed

import numpy
import torch
from torch.utils.checkpoint import checkpoint

torch.manual_seed(42)  # seed
saved = torch.get_rng_state()  # save
print(torch.randn(1).item())  # first normal
print(torch.randn(1).item())  # second normal
torch.set_rng_state(saved)  # restore
print(torch.randn(1, dtype=torch.float64).item())  # first double
print(torch.randn(1, dtype=torch.float64).item())

own = torch.Generator()  # create
own.seed()  # picked seed
own.manual_seed(5)  # own seed
twin = own.clone_state()  # clone
twin.set_state(own.get_state())  # copy state
print(torch.rand(2, generator=twin), type(twin), isinstance(twin, torch.Generator))  # own draw
print(pickle.loads(pickle.dumps(own)).initial_seed(), copy.deepcopy(own).initial_seed())
try:
    own.manual_seed("five")  # bad seed
except RuntimeError as error:
    print(error, [frame.name for frame in traceback.extract_tb(error.__traceback__)])

try:
    with torch.random.fork_rng(devices=[]):  # fork
        print(torch.rand(1), random.random())  # forked draw
        raise KeyError("leaving")
except KeyError as error:
    print([frame.name for frame in traceback.extract_tb(error.__traceback__)])
with torch.random.fork_rng(enabled=False):  # disabled
    pass
try:
    with torch.random.fork_rng(devices=["nowhere"], device_type="cpu"):  # failing
        pass
except AttributeError as error:
    print(error)


@torch.random.fork_rng(devices=[])
def peek():
    return torch.rand(1)


print(peek(), peek())  # decorated


def block(x):
    return x * torch.rand(3)  # block


for reentrant in True, False:
    for preserve in True, False:
        x = torch.ones(3, requires_grad=True)
        y = checkpoint(block, x, use_reentrant=reentrant, preserve_rng_state=preserve)  # checkpoint
        y.sum().backward()
        print(x.grad)

numpy.random.seed(3)  # numpy seed
kept = numpy.random.get_state()  # numpy save
print(numpy.random.rand())
numpy.random.set_state(kept)  # numpy restore
print(pickle.loads(pickle.dumps(numpy.random.seed)) is numpy.random.seed)

left, right = torch.zeros(2), torch.ones(2)  # pair
torch.testing.assert_close(left, left)  # close
try:
    torch.testing.assert_close(expected=right, actual=left)  # far
except AssertionError as error:
    print(error)
torch.testing.assert_close(1.0, 1.0)

print(torch.rand(2), random.random(), numpy.random.rand(), torch.cuda.is_initialized())
