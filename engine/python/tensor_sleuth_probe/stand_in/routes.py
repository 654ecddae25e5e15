"""Watches the ways in which a script asks for a device.

None uses a `TorchFunctionMode`, which would switch off attention's fast paths and miss threads.
"""

import contextlib
import functools
import inspect
import linecache
import re
import sys
from collections.abc import Callable
from typing import Any

import torch
import torch.utils._device
from torch import Tensor

from ..event_log import EventLog
from .activation import IS_SUPPORTED, is_present, refused, request
from .backend import watch_guard
from .callers import intercept, is_called_by_torch
from .device_module import requests, seeders
from .generator import StandInGenerator, creation_listeners
from .kernels import redirect_factories, require_first_device
from .pinning import imitate_pinning
from .state import KINDS, stand_in
from .streams import Event, Stream
from .tensors import SPARE_DEVICE, device_storage

Original = Callable[..., Any]

_C: Any = torch._C


def _kind_of(device: object) -> str:
    if isinstance(device, torch.device):
        return device.type
    if type(device) is int:
        return stand_in.kind or next(filter(is_present, KINDS), "cuda")
    return device.partition(":")[0] if isinstance(device, str) else ""


def _placed(device: Any) -> Any:
    """The stand-in's true device, if it serves the one given."""
    kind = _kind_of(device)
    if not request(kind):
        return device
    require_first_device(
        torch.device(kind, device) if type(device) is int else torch.device(device)
    )
    return SPARE_DEVICE


def _as_bare(kind: str, original: Original, /, *args: Any, **kwargs: Any) -> Any:
    try:
        return original(*args, **kwargs)
    except Exception as error:
        if kind in refused:
            stand_in.own(error)
        raise


def _to(original: Original, tensor: Tensor, /, *args: Any, **kwargs: Any) -> Any:
    device = kwargs.get("device", args[0] if args else None)
    kind = _kind_of(device)
    if kind not in KINDS:
        return original(tensor, *args, **kwargs)
    if "device" in kwargs:
        kwargs["device"] = _placed(device)
    else:
        args = (_placed(device), *args[1:])
    return _as_bare(kind, original, tensor, *args, **kwargs)


def _move(kind: str, original: Original, tensor: Tensor, /, *args: Any, **kwargs: Any) -> Any:
    def move(device: Any = None, non_blocking: bool = False, **options: Any) -> Any:
        return tensor.to(kind if device is None else device, **options)

    if request(kind):
        return move(*args, **kwargs)
    return _as_bare(kind, original, tensor, *args, **kwargs)


def _pin(original: Original, /, *args: Any, **kwargs: Any) -> Any:
    # It names no device, so the choice of one is left to a later request.
    if IS_SUPPORTED and not stand_in.kind and not any(map(is_present, KINDS)):
        stand_in.notice("This machine has no accelerator, so `pin_memory` made an ordinary copy.")
        imitate_pinning()
    return original(*args, **kwargs)


def _call(kind: str, answer: Original, original: Original, /, *args: Any, **kwargs: Any) -> Any:
    # PyTorch's device -1 means "whichever, or none".
    names_none = bool(args) and type(args[0]) is int and args[0] < 0
    # Inductor asks about a GPU for its cache key, even when it compiles for the CPU.
    is_survey = not stand_in.kind and is_called_by_torch(beyond=kind, package="_inductor")
    if not names_none and not is_survey and request(kind):
        return answer(*args, **kwargs)
    return _as_bare(kind, original, *args, **kwargs)


def _construct(kind: str, made: type, original: Original, /, *args: Any, **kwargs: Any) -> Any:
    if request(kind):
        return made(*args[1:], **kwargs)
    return original(args[0]) if original is object.__new__ else original(*args, **kwargs)


def _seed(answer: Original, original: Original, /, *args: Any, **kwargs: Any) -> None:
    original(*args, **kwargs)
    answer(*args, **kwargs)


def _watch_module(kind: str) -> None:
    module = getattr(torch, kind)
    calls: dict[str, Original] = {"_lazy_init": lambda: None}
    # Counting this way does not start CUDA. A real GPU's functions are best left as they are.
    if not (kind == "cuda" and module._is_compiled() and module._device_count_nvml() > 0):
        calls |= {**requests(kind), "_exchange_device": lambda *_: 0}
        # With no device, this one returns an empty list.
        del calls["get_rng_state_all"]
        for made in Event, Stream:
            if hasattr(module, made.__name__):
                construct = functools.partial(_construct, kind, made)
                intercept(getattr(module, made.__name__), "__new__", construct)
    for handler, answers in (functools.partial(_call, kind), calls), (_seed, seeders(kind)):
        for name, answer in answers.items():
            if hasattr(module, name):
                intercept(module, name, functools.partial(handler, answer))


def _watch_mps(script_path: str) -> None:
    """PyTorch does not start MPS through Python, so its first use is caught further down."""

    def insist() -> None:
        if not request("mps"):
            raise stand_in.own(RuntimeError("PyTorch is not linked with support for mps devices"))

    redirect_factories("mps", insist)
    # `torch.tensor` needs a guard, which autograd also sees. So only likely scripts get one.
    text = " ".join([*linecache.getlines(script_path), *sys.argv[1:]])
    if IS_SUPPORTED and re.search(r"\bmps\b", text):
        with contextlib.suppress(OSError, ValueError, RuntimeError):
            watch_guard("mps", insist)


def _watch_mixed_precision(owner: type, parameter: str) -> None:
    signature = inspect.signature(vars(owner)["__init__"])

    def initialize(original: Original, /, *args: Any, **kwargs: Any) -> None:
        with contextlib.suppress(TypeError):
            given = signature.bind(*args, **kwargs)
            given.apply_defaults()
            if given.arguments["enabled"]:
                request(_kind_of(given.arguments[parameter]), is_needed=False)
        original(*args, **kwargs)

    intercept(owner, "__init__", initialize)


def _set_default(original: Original, context: object, device: object) -> None:
    request(_kind_of(device))
    original(context, device)


def _fork_rng(original: Original, devices: Any = None, *args: Any, **kwargs: Any) -> Any:
    devices = None if devices is None else list(devices)
    for device in devices or ():
        if not isinstance(device, int):
            request(_kind_of(device))
    if devices is None and not is_called_by_torch():
        request(_kind_of(kwargs.get("device_type")), is_needed=False)
    return original(devices, *args, **kwargs)


def _restore(storage: Any, location: str) -> Any:
    return device_storage(storage) if request(_kind_of(location)) else None


def _watch_generators() -> None:
    """The class is immutable, so one that passes for it takes its name."""
    real = _C.Generator
    real_type: Any = type(real)

    def construct(cls: type, /, *args: Any, **kwargs: Any) -> Any:
        if cls is not facade:
            return real_type.__call__(cls, *args, **kwargs)
        device = kwargs.get("device", args[0] if args else "cpu")
        is_absent = request(_kind_of(device))
        made = StandInGenerator(torch.device(device)) if is_absent else real(*args, **kwargs)
        for listener in creation_listeners:
            listener(made)
        return made

    def is_instance(cls: type, item: object) -> bool:
        return bool(real_type.__instancecheck__(real if cls is facade else cls, item))

    methods = {"__call__": construct, "__instancecheck__": is_instance}
    facade_type = type("GeneratorType", (real_type,), methods)
    facade = facade_type("Generator", (real,), {"__module__": "torch", "__doc__": real.__doc__})
    vars(torch)["Generator"] = facade


def watch_for_requests(log: EventLog, script_path: str) -> None:
    stand_in.log = log
    intercept(Tensor, "to", _to)
    intercept(Tensor, "pin_memory", _pin)
    for kind in "cuda", "xpu":
        intercept(Tensor, kind, functools.partial(_move, kind))
        _watch_module(kind)
    if not is_present("mps"):
        _watch_module("mps")
        _watch_mps(script_path)
    _watch_mixed_precision(torch.autocast, "device_type")
    _watch_mixed_precision(torch.GradScaler, "device")
    intercept(torch.utils._device.DeviceContext, "__init__", _set_default)
    intercept(torch.random, "fork_rng", _fork_rng)
    # PyTorch's own devices have priorities from 10 on, and the lowest goes first.
    torch.serialization.register_package(5, lambda _: None, _restore)
    if IS_SUPPORTED:
        _watch_generators()
