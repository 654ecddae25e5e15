"""The stand-in's generators. As on a GPU, a state is a seed and an offset."""

import contextlib
import functools
import hashlib
import secrets
import struct
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch._C import Generator

from ..recording.memory import unobserved, with_host_bytes

_STATE = struct.Struct("=QQ")
#: A GPU's offsets are multiples of 4.
_OFFSET_PER_DRAW = 4
_by_address: dict[int, "StandInGenerator"] = {}
_lock = threading.RLock()
#: Each is given every generator that the script constructs, of any device.
creation_listeners: list[Callable[[Generator], object]] = []


class StandInGenerator(Generator):
    def __new__(cls, device: torch.device) -> "StandInGenerator":
        return super().__new__(cls)

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self.seed()
        _by_address[vars(Generator)["_cdata"].__get__(self)] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return StandInGenerator, (self._device,), self.get_state()

    def __setstate__(self, state: Any) -> None:
        self.set_state(state)

    @property
    def device(self) -> torch.device:  # type: ignore[override]
        return self._device

    def manual_seed(self, seed: int) -> "StandInGenerator":
        # PyTorch checks the seed, and maps a negative one.
        super().manual_seed(seed)
        self._offset = 0
        return self

    def seed(self) -> int:
        self.manual_seed(secrets.randbits(53))
        self.picked_seed = self.initial_seed()
        return self.picked_seed

    def get_offset(self) -> int:
        return self._offset

    def set_offset(self, offset: int) -> "StandInGenerator":
        self._offset = offset
        return self

    def get_state(self) -> Tensor:
        with unobserved():
            return torch.tensor(list(self._packed()), dtype=torch.uint8, device="cpu")

    def set_state(self, state: Tensor) -> "StandInGenerator":
        if not isinstance(state, Tensor) or state.dtype != torch.uint8 or not state.is_cpu:
            raise TypeError("RNG state must be a torch.ByteTensor")
        if state.numel() != _STATE.size:
            raise RuntimeError("RNG state is wrong size")
        with unobserved():
            seed, offset = with_host_bytes(state.contiguous(), _STATE.unpack)
        self.manual_seed(seed).set_offset(offset)
        return self

    def clone_state(self) -> "StandInGenerator":
        return StandInGenerator(self._device).set_state(self.get_state())

    def _packed(self) -> bytes:
        return _STATE.pack(self.initial_seed(), self._offset)

    @contextlib.contextmanager
    def draw(self) -> Iterator[Generator]:
        """Lends a CPU generator whose stream belongs to this state alone."""
        with _lock:
            digest = hashlib.sha256(self._packed()).digest()
            source = Generator().manual_seed(int.from_bytes(digest[:8], "little"))
            before = with_host_bytes(source.get_state(), bytes)
            yield source
            if with_host_bytes(source.get_state(), bytes) != before:
                self._offset += _OFFSET_PER_DRAW


def as_stand_in_generator(generator: Any) -> StandInGenerator | None:
    """PyTorch may hand a kernel another Python object for the same generator."""
    return _by_address.get(generator._cdata)


@functools.cache
def default_generator(kind: str) -> StandInGenerator:
    """It exists ahead of the stand-in, to take the seeds that are set until then."""
    return StandInGenerator(torch.device(kind, 0))
