"""Pinned memory, which for the stand-in is ordinary memory with a mark."""

import functools
from typing import Any

import torch
from torch import Tensor

from .kernels import register

_MARK = "_stand_in_is_pinned"


def mark_pinned(tensor: Tensor) -> Tensor:
    vars(tensor.untyped_storage())[_MARK] = True
    return tensor


def _pinned_copy(tensor: Tensor, device: Any = None) -> Tensor:
    return mark_pinned(tensor.clone(memory_format=torch.preserve_format))


def _is_pinned(tensor: Tensor, device: Any = None) -> bool:
    return _MARK in vars(tensor.untyped_storage())


@functools.cache
def imitate_pinning() -> None:
    register("_pin_memory", "CPU", _pinned_copy)
    register("is_pinned", "CPU", _is_pinned)
