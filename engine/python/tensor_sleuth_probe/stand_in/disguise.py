"""Makes the stand-in's tensors answer, move and copy as those of the absent device."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from .callers import intercept, is_called_by_torch
from .tensors import SPARE_DEVICE, device_storage, host_storage, true_device


def disguise_tensors(kind: str) -> None:
    asked_for = torch.device(kind, 0)

    def device(tensor: Tensor) -> Any:
        found = true_device(tensor)
        return asked_for if found == SPARE_DEVICE else found

    def is_on_device(tensor: Tensor) -> bool:
        # PyTorch asks before it calls a vendor's library, such as cuDNN.
        return true_device(tensor).type == kind and not is_called_by_torch()

    def clone(original: Callable[..., UntypedStorage], storage: UntypedStorage) -> UntypedStorage:
        host = host_storage(storage)
        # The stand-in has no allocator, and asking for one is a segfault.
        return original(storage) if host is None else device_storage(original(host))

    type.__setattr__(Tensor, "device", property(device))
    type.__setattr__(Tensor, f"is_{kind}", property(is_on_device))
    intercept(UntypedStorage, "clone", clone)
    intercept(Tensor, "record_stream", lambda *_: None)
