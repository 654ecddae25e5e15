"""Keeps `torch.compile` from compiling the probe's code where it runs between two graphs."""

import sys
from collections.abc import Callable
from typing import Any

import torch


def hidden_from_dynamo(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        frames = sys.modules["torch._C._dynamo.eval_frame"]
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    except (KeyError, AttributeError):
        # Older releases have only this way, which imports dynamo and so takes over a second.
        disabled: Callable[..., Any] = vars(torch)["_disable_dynamo"](function)
        return disabled
    return function
