"""Gives PyTorch's spare back end, PrivateUse1, the name and the place of an absent device."""

import ctypes
import re
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from .callers import intercept

_C: Any = torch._C
_DeviceType = _C._autograd.DeviceType
_SPARE = _DeviceType.PrivateUse1
#: The numbers of `c10::DeviceType`, which are part of PyTorch's file formats.
_SLOTS = {"cuda": 1, "xpu": 12, "mps": 13, "spare": 20}
_raise_pending_error = ctypes.pythonapi.PyErr_Occurred
_swallowed = threading.local()
#: C++ holds no reference to these.
_registered: list[object] = []


def _guard_table() -> Any:
    """c10's device guards by type. `torch.tensor(..., device="cuda")` needs an entry there."""
    folder = Path(torch.__file__).parent / "lib"
    if sys.platform == "win32":
        library = folder / "c10.dll"
        found = re.search(rb"\?device_guard_impl_registry@impl@c10@@[^\0]+", library.read_bytes())
        symbol = found[0].decode() if found else "device_guard_impl_registry"
    else:
        # A symbol is also looked for in the libraries that this one is linked with.
        library, symbol = Path(_C.__file__), "_ZN3c104impl26device_guard_impl_registryE"
    return (ctypes.c_void_p * (_SLOTS["spare"] + 1)).in_dll(ctypes.CDLL(str(library)), symbol)


def _register_guard(kind: str, device_type: Callable[[], object]) -> None:
    guard = type("Guard", (_C._acc.DeviceGuard,), {"type_": staticmethod(device_type)})()
    table = _guard_table()
    if table[_SLOTS["spare"]]:
        raise RuntimeError("another package has taken PyTorch's spare back end")
    _C._acc.register_python_privateuseone_device_guard(guard)
    _registered.append(guard)
    table[_SLOTS[kind]] = table[_SLOTS["spare"]]


def watch_guard(kind: str, on_use: Callable[[], object]) -> None:
    """Calls back when PyTorch looks for the current device of this kind."""

    def device_type() -> object:
        # Autograd surveys all the guards as it starts, which is no request.
        if sys._getframe(1).f_code.co_name == "_engine_run_backward":
            return _DeviceType.CPU
        on_use()
        return _SPARE

    _register_guard(kind, device_type)
    _guard_table()[_SLOTS["spare"]] = None


def _spare_type() -> object:
    # A destructor asks while a hook's error is pending. Leaving that set aborts the process.
    try:
        _raise_pending_error()
    except BaseException as error:
        _swallowed.error = error
    return _SPARE


def _run_backward(run: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    _swallowed.error = None
    try:
        # Autograd makes its devices' threads only once, which may have been before the stand-in.
        with torch.autograd.set_multithreading_enabled(False):
            return run(*args, **kwargs)
    except BaseException:
        if _swallowed.error is None:
            raise
    error, _swallowed.error = _swallowed.error, None
    raise error


def register_backend(kind: str) -> None:
    _register_guard(kind, _spare_type)
    answers = ("is_available", "is_built", "has_primary_context")
    hooks = type("Hooks", (_C._acc.PrivateUse1Hooks,), dict.fromkeys(answers, lambda *_: True))()
    _C._acc.register_python_privateuseone_hook(hooks)
    _registered.append(hooks)
    # PyTorch reserves the lower-case name, and prints any name in lower case. So messages,
    # printed tensors and the trace all show the device that was asked for.
    _C._rename_privateuse1_backend(kind.upper())
    intercept(torch.autograd, "_engine_run_backward", _run_backward)
    intercept(torch.autograd.graph, "_engine_run_backward", _run_backward)
