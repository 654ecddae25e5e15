"""Notices when a storage comes within reach of code that writes without dispatching an op."""

import functools
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from ..import_hooks import after_import
from ..tracebacks import hide_probe_frames
from .dynamo import hidden_from_dynamo
from .recorder import Recorder
from .storages import Storages

_TENSOR_METHODS = ("numpy", "data_ptr", "__dlpack__", "apply_", "map_", "map2_")
#: Kernels built by these modules take their pointers in C++, where nothing can watch.
_KERNEL_BUILDERS = ("torch._inductor.compile_fx", "torch.utils.cpp_extension")


def watch_for_outside_writes(recorder: Recorder, storages: Storages) -> None:
    def expose(holder: object) -> None:
        if isinstance(holder, Tensor):
            try:
                with torch._C.DisableTorchFunction():
                    holder = holder.untyped_storage()
            except RuntimeError:  # It has no storage.
                return
        if isinstance(holder, UntypedStorage):
            storages.expose(holder)

    def wrap(owner: type, name: str) -> None:
        method = getattr(owner, name)

        @functools.wraps(method)
        @hidden_from_dynamo
        def exposing(self: object, *args: Any, **kwargs: Any) -> Any:
            try:
                if not torch.compiler.is_dynamo_compiling():
                    recorder.attempt(expose, self)
                return method(self, *args, **kwargs)
            except BaseException as error:
                hide_probe_frames(error)
                raise

        setattr(owner, name, exposing)

    for name in _TENSOR_METHODS:
        wrap(Tensor, name)
    wrap(UntypedStorage, "data_ptr")
    for module in _KERNEL_BUILDERS:
        after_import(module, lambda: recorder.attempt(storages.expose_all))
