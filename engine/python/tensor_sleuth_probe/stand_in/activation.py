"""Decides whether a request gets the stand-in, and installs it."""

import sys
import threading
from collections.abc import Callable
from typing import Any

import torch

from ..import_hooks import after_import
from .autocast import register_autocast
from .backend import register_backend
from .callers import intercept, is_called_by_torch
from .device_module import fill_device_module
from .disguise import disguise_tensors
from .kernels import redirect_factories, register_kernels
from .pinning import imitate_pinning
from .state import KINDS, stand_in
from .substitutes import register_substitutes

IS_SUPPORTED = hasattr(torch._C, "_acc")

#: Taken before the stand-in answers for them.
_IS_AVAILABLE = {kind: getattr(torch, kind).is_available for kind in ("cuda", "xpu")}
_IS_AVAILABLE["mps"] = torch.backends.mps.is_available
_lock = threading.RLock()
_kept: list[object] = []
#: The devices that were asked for in vain.
refused: set[str] = set()


def is_present(kind: str) -> bool:
    return kind != stand_in.kind and bool(_IS_AVAILABLE[kind]())


def _run_compiled_code_eagerly() -> None:
    def without_compiling(original: Callable[..., Any], callback: object) -> Any:
        if callback:
            stand_in.notice(
                "`torch.compile` ran eagerly beside the stand-in accelerator, "
                "so a fault of the compiled code cannot show."
            )
        return original(callback)

    frames: Any = sys.modules["torch._dynamo.eval_frame"]
    frames._stance = frames.DynamoStance("force_eager")
    intercept(frames, "_callback_from_stance", without_compiling)


def _install(kind: str) -> None:
    register_backend(kind)
    register_kernels(except_for=register_substitutes())
    if kind != "mps":
        redirect_factories(kind)
    _kept.append(register_autocast(kind))
    imitate_pinning()
    fill_device_module(kind)
    disguise_tensors(kind)
    after_import("torch._dynamo", _run_compiled_code_eagerly)


def _refuse(kind: str, reason: str, remedy: str) -> bool:
    refused.add(kind)
    stand_in.notice(f"The script asks for {kind}, which this machine lacks. {reason}", remedy)
    return False


def request(kind: str, is_needed: bool = True) -> bool:
    """True if the stand-in serves this type of device from now on."""
    if kind not in KINDS or kind in refused or is_present(kind):
        return False
    with _lock:
        if stand_in.kind is None:
            if not IS_SUPPORTED:
                return is_needed and _refuse(
                    kind,
                    f"The stand-in accelerator needs PyTorch 2.10, not {torch.__version__}.",
                    "Upgrade PyTorch.",
                )
            try:
                _install(kind)
            except Exception as error:
                return _refuse(
                    kind,
                    f"The stand-in accelerator could not start, which is our limit: {error!r}",
                    "Run the script on a machine that has the device.",
                )
            stand_in.kind = kind
            if stand_in.log:
                stand_in.log.write("standIn", device=kind)
        if stand_in.kind == kind:
            stand_in.is_needed |= is_needed
            return True
    # PyTorch's own code would fail the same way on a machine that had only the first device.
    if is_needed and not is_called_by_torch(beyond=kind):
        _refuse(
            kind,
            f"The stand-in accelerator is already {stand_in.kind}, and can be only one device. "
            "That is a limit of Tensor Sleuth.",
            "Use one type of accelerator in the script.",
        )
    return False
