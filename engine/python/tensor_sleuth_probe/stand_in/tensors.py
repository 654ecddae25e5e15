"""A tensor on the stand-in and its twin on the CPU are two views of the same host memory."""

import functools
import threading
import weakref
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from .state import stand_in

_C: Any = torch._C
#: It prints as the device that was asked for, but is not equal to it.
SPARE_DEVICE = torch.device("privateuseone", 0)
CPU_KEYS = _C.DispatchKeySet(_C.DispatchKey.CPU)
true_device = _C.TensorBase.device.__get__


class Usage:
    """The bytes that live on the stand-in."""

    def __init__(self) -> None:
        self.live = 0
        self.peak = 0
        self._lock = threading.RLock()

    def add(self, nbytes: int) -> None:
        with self._lock:
            self.live += nbytes
            self.peak = max(self.peak, self.live)

    def reset_peak(self) -> None:
        self.peak = self.live


usage = Usage()


class _Blank(Tensor):
    """Only a wrapper subclass can be made on a device that has no allocator."""

    @classmethod
    def __torch_dispatch__(cls, *args: Any, **kwargs: Any) -> Any:
        return NotImplemented


@functools.cache
def _blank(dtype: torch.dtype, is_inference: bool) -> Tensor:
    """Its aliases inherit whether it was made in inference mode."""
    return Tensor._make_wrapper_subclass(_Blank, (0,), dtype=dtype, device=SPARE_DEVICE)


def is_on_stand_in(item: object) -> bool:
    return isinstance(item, Tensor) and bool(true_device(item) == SPARE_DEVICE)


def host_storage(storage: UntypedStorage) -> UntypedStorage | None:
    """None for a storage that is not the stand-in's."""
    return getattr(storage, "_stand_in_host", None)


def device_storage(host: UntypedStorage) -> UntypedStorage:
    place = (_C.StorageBase.data_ptr(host), host.nbytes())
    known_place, reference = vars(host).get("_stand_in_twin", (None, None))
    storage: UntypedStorage | None = reference() if known_place == place else None
    if storage is None:
        storage = _C._construct_storage_from_data_pointer(place[0], SPARE_DEVICE, place[1])
        vars(storage)["_stand_in_host"] = host
        vars(host)["_stand_in_twin"] = (place, weakref.ref(storage))
        usage.add(place[1])
        weakref.finalize(storage, usage.add, -place[1])
        stand_in.is_needed = True
    return storage


def point_at(tensor: Tensor, host: Tensor) -> None:
    storage = device_storage(host.untyped_storage())
    torch.ops.aten.set_.source_Storage_storage_offset.redispatch(
        CPU_KEYS, tensor, storage, host.storage_offset(), host.shape, host.stride()
    )


def _with_flags_of(source: Tensor, twin: Tensor) -> Tensor:
    if source.is_conj():
        _C._set_conj(twin, True)
    if source.is_neg():
        _C._set_neg(twin, True)
    return twin


def device_twin(host: Tensor) -> Tensor:
    blank = _blank(host.dtype, torch.is_inference_mode_enabled())
    twin = torch.ops.aten.alias.default.redispatch(CPU_KEYS, blank)
    point_at(twin, host)
    return _with_flags_of(host, twin)


def host_twin(tensor: Tensor) -> Tensor:
    storage = vars(tensor.untyped_storage())["_stand_in_host"]
    twin = torch.empty(0, dtype=tensor.dtype, device="cpu")
    twin.set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())
    return _with_flags_of(tensor, twin)
