"""Puts functions in the place of PyTorch's, and tells who is calling them."""

import functools
import os
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch

from ..recording.dynamo import hidden_from_dynamo
from ..tracebacks import hide_probe_frames
from ..user_code import PROBE_FOLDER

_TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep


def is_called_by_torch(beyond: str | None = None, package: str = "") -> bool:
    """Looks past the probe's frames, and those of PyTorch's package `beyond`."""
    skipped = (PROBE_FOLDER, _TORCH_FOLDER + beyond + os.sep) if beyond else (PROBE_FOLDER,)
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(skipped):
        frame = frame.f_back
    return frame is not None and frame.f_code.co_filename.startswith(_TORCH_FOLDER + package)


def intercepting(original: Callable[..., Any], handler: Callable[..., Any]) -> Callable[..., Any]:
    """The handler gets the original function, and then the call's arguments."""

    @functools.wraps(original)
    @hidden_from_dynamo
    def intercepted(*args: Any, **kwargs: Any) -> Any:
        try:
            return handler(original, *args, **kwargs)
        except BaseException as error:
            hide_probe_frames(error)
            raise

    return intercepted


def intercept(owner: Any, name: str, handler: Callable[..., Any]) -> None:
    intercepted = intercepting(getattr(owner, name), handler)
    setattr(owner, name, staticmethod(intercepted) if name == "__new__" else intercepted)
