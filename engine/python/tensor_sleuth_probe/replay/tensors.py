"""Tensors to and from the channel's bytes, which are in row-major order."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..recording.memory import with_host_bytes

#: Kernels are chosen by alignment, so a tensor keeps its offset within this many bytes.
_ALIGNMENT = 256
_INTEGER_OF_SIZE = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class Sent(NamedTuple):
    id: int
    storage: int
    dtype: torch.dtype
    shape: list[int]
    strides: list[int]
    offset: int
    device: str
    #: Empty for a tensor whose elements the op does not read.
    data: bytearray

    @property
    def byte_range(self) -> tuple[int, int]:
        steps = zip(self.shape, self.strides, strict=True)
        length = 0 if 0 in self.shape else 1 + sum((size - 1) * step for size, step in steps)
        return self.offset * self.dtype.itemsize, (self.offset + length) * self.dtype.itemsize

    def dense(self, dtype: torch.dtype) -> Tensor:
        if not self.data:
            return torch.zeros(self.shape, dtype=dtype, device="cpu")
        return torch.frombuffer(self.data, dtype=dtype).view(self.shape)


def _view_of(buffer: Tensor, sent: Sent, start: int, dtype: torch.dtype) -> Tensor:
    view = torch.empty(0, dtype=dtype, device=buffer.device)
    offset = sent.offset - start // dtype.itemsize
    return view.set_(buffer.untyped_storage(), offset, sent.shape, sent.strides)


def _fill(buffer: Tensor, sent: Sent, start: int) -> None:
    integer = _INTEGER_OF_SIZE[sent.dtype.itemsize]
    # PyTorch refuses to write to an expanded dimension.
    once = tuple(slice(1) if step == 0 else slice(None) for step in sent.strides)
    _view_of(buffer, sent, start, integer)[once].copy_(sent.dense(integer)[once])


def as_recorded(tensors: list[Sent]) -> dict[int, Tensor]:
    """By id, with their strides, and sharing storage where they did."""
    groups: dict[int, list[Sent]] = {}
    for sent in tensors:
        groups.setdefault(sent.storage, []).append(sent)
    built = {}
    for group in groups.values():
        start = min(sent.byte_range[0] for sent in group) // _ALIGNMENT * _ALIGNMENT
        end = max(sent.byte_range[1] for sent in group)
        buffer = torch.zeros(end - start, dtype=torch.uint8, device="cpu")
        for sent in group:
            _fill(buffer, sent, start)
        buffer = buffer.to(group[0].device)
        built.update({sent.id: _view_of(buffer, sent, start, sent.dtype) for sent in group})
    return built


def in_float64(tensors: list[Sent], nudge: float) -> dict[int, Tensor]:
    """By id, dense and on the CPU. Each float moves by `nudge` ULPs, up or down as seeded."""
    generator = torch.Generator().manual_seed(0)
    built = {}
    for sent in tensors:
        tensor = sent.dense(sent.dtype).clone()
        if tensor.is_floating_point():
            signs = torch.randint(2, sent.shape, generator=generator, device="cpu") * 2 - 1
            step = nudge * torch.finfo(sent.dtype).eps
            tensor = tensor.double().mul_(1 + step * signs.double())
        built[sent.id] = tensor
    return built


def describe(tensor: Tensor, **fields: Any) -> tuple[dict[str, Any], bytes]:
    host = tensor.resolve_neg().cpu().contiguous()
    data = with_host_bytes(host, bytes) if host.numel() else b""
    dtype = str(host.dtype).removeprefix("torch.")
    return {"dtype": dtype, "shape": list(host.shape), "length": len(data), **fields}, data
