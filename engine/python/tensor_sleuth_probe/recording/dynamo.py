"""Keeps `torch.compile` from compiling the probe's code where it runs between two graphs.

PyTorch's own decorator for this imports dynamo, which takes over a second.
"""

from collections.abc import Callable
from typing import Any

import torch

from ..tracebacks import hide_probe_frames

_frames: Any = vars(torch._C)["_dynamo"].eval_frame


def hidden_from_dynamo(function: Callable[..., Any]) -> Callable[..., Any]:
    if hasattr(_frames, "set_code_exec_strategy"):
        skip = _frames._FrameAction.SKIP
        _frames.set_code_exec_strategy(function.__code__, _frames._FrameExecStrategy(skip, skip))
        return function

    # Older releases can skip a frame, but not the frames that it calls.
    def without_dynamo(*args: Any, **kwargs: Any) -> Any:
        callback = _frames.set_eval_frame(None)
        try:
            return function(*args, **kwargs)
        except BaseException as error:
            hide_probe_frames(error)
            raise
        finally:
            _frames.set_eval_frame(callback)

    _frames.skip_code(without_dynamo.__code__)
    return without_dynamo
