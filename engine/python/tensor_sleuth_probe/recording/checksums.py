"""Spots writes that no op made. Blocks keep a slice of a large array cheap to check."""

import zlib

import torch
from torch import UntypedStorage

from .layouts import layout_of_range
from .memory import with_bytes

_BLOCK_BYTES = 1 << 16


def _block_sums(data: memoryview) -> list[int]:
    return [zlib.crc32(data[at : at + _BLOCK_BYTES]) for at in range(0, len(data), _BLOCK_BYTES)]


class Checksums:
    """A block that has no checksum yet counts as changed."""

    def __init__(self) -> None:
        self._sums: dict[int, int] = {}

    def update(self, storage: UntypedStorage, start: int, end: int) -> tuple[int, int] | None:
        """Takes in the blocks that hold a range of bytes, and gives the range that has changed."""
        if start >= end:
            return None
        size = storage.nbytes()
        first, stop = start // _BLOCK_BYTES, -(-end // _BLOCK_BYTES)
        blocks = layout_of_range(first * _BLOCK_BYTES, min(stop * _BLOCK_BYTES, size), torch.uint8)
        sums = with_bytes(storage, blocks, storage.device.type == "cpu", _block_sums)
        now = dict(enumerate(sums, first))
        changed = [block for block, checksum in now.items() if self._sums.get(block) != checksum]
        if not changed:
            return None
        self._sums.update(now)
        return changed[0] * _BLOCK_BYTES, min((changed[-1] + 1) * _BLOCK_BYTES, size)
