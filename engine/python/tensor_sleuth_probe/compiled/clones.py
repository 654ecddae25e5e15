"""Copies a call's arguments for its twin, with their strides and the memory that they share."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from ..recording.memory import unobserved
from ..recording.placement import placement_of

_IMMUTABLE = (int, float, complex, str, type(None), torch.dtype, torch.device, torch.Size)
#: A copy starts on such a boundary, because kernels are chosen by alignment.
_ALIGNMENT = 64


class NoTwin(Exception):
    """Says why a call has no twin, as the end of a sentence."""


def tensors_in(given: Any) -> Iterator[Tensor]:
    if isinstance(given, Tensor):
        yield given
    elif isinstance(given, (list, tuple, dict)):
        for item in given.values() if isinstance(given, dict) else given:
            yield from tensors_in(item)


def _copy_range(storage: UntypedStorage, start: int, end: int) -> UntypedStorage:
    window = torch.empty(0, dtype=torch.uint8, device=storage.device)
    return window.set_(storage, start, (end - start,), (1,)).clone().untyped_storage()


def _clone_over(storage: UntypedStorage, start: int, tensor: Tensor) -> Tensor:
    offset = max(0, int(tensor.storage_offset()) - start // tensor.dtype.itemsize)
    clone = torch.empty(0, dtype=tensor.dtype, device=tensor.device)
    clone.set_(storage, offset, tensor.shape, tensor.stride())
    if not tensor.requires_grad:
        return clone
    if tensor.is_leaf or 0 in tensor.stride():
        return clone.requires_grad_()
    # A leaf may not be written to, so this one gets a history of its own.
    with torch.enable_grad():
        return clone.copy_(tensor.detach().requires_grad_())


def _clone_tensors(tensors: list[Tensor]) -> dict[int, Tensor]:
    sharers: dict[int, list[tuple[Tensor, int, int]]] = {}
    for tensor in tensors:
        placement = placement_of(tensor)
        if isinstance(placement, str) or type(tensor) not in (Tensor, torch.nn.Parameter):
            raise NoTwin("an argument is not a plain tensor")
        storage, layout = placement
        start, end = (layout.start, layout.end) if layout.nbytes else (0, 0)
        sharers.setdefault(storage._cdata, []).append((tensor, start, end))
    clones = {}
    for group in sharers.values():
        start = min(first for _, first, _ in group) // _ALIGNMENT * _ALIGNMENT
        end = max(last for _, _, last in group)
        copy = _copy_range(group[0][0].untyped_storage(), start, end)
        clones.update({id(tensor): _clone_over(copy, start, tensor) for tensor, _, _ in group})
    return clones


def _substitute(given: Any, clones: dict[int, Tensor]) -> Any:
    if isinstance(given, Tensor):
        return clones[id(given)]
    if isinstance(given, _IMMUTABLE):
        return given
    if isinstance(given, dict):
        return {key: _substitute(item, clones) for key, item in given.items()}
    if isinstance(given, (list, tuple)):
        items = [_substitute(item, clones) for item in given]
        return items if isinstance(given, list) else getattr(given, "_make", tuple)(items)
    raise NoTwin(f"an argument of type {type(given).__name__} cannot be copied")


def clone_arguments(arguments: Any) -> Any:
    with unobserved():
        distinct = {id(tensor): tensor for tensor in tensors_in(arguments)}
        return _substitute(arguments, _clone_tensors(list(distinct.values())))
