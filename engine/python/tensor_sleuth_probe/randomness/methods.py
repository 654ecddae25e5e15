"""Watches the methods of generators, through which all of PyTorch's seeding and saving goes."""

import ctypes
import functools
import gc
from collections.abc import Callable
from typing import Any

import torch
from torch._C import Generator

from ..stand_in.callers import intercept, intercepting
from ..stand_in.generator import StandInGenerator, creation_listeners
from .history import Cause, History

Original = Callable[..., Any]

_ACTIONS = {
    "manual_seed": "seed",
    "seed": "seed",
    "get_state": "save",
    "set_state": "restore",
    "set_offset": "restore",
    "graphsafe_set_state": "restore",
    "__setstate__": "restore",
    "clone_state": "create",
}

_forget_cached_attributes: Callable[[type], None] = ctypes.PYFUNCTYPE(None, ctypes.py_object)(
    ("PyType_Modified", ctypes.pythonapi)
)


def _call(history: History, name: str, original: Original, /, *args: Any, **kwargs: Any) -> Any:
    cause = history.cause() if args and isinstance(args[0], Generator) else None
    if cause is None:
        return original(*args, **kwargs)
    generator, action, generators = args[0], _ACTIONS[name], history.generators
    if cause.fork is None:
        history.attempt(history.look, cause.site)
    history.attempt(generators.look_at, generator, cause.site)
    result = original(*args, **kwargs)
    if name == "seed":
        generators.note_unchosen(result)
    if action == "create":
        history.attempt(generators.look_at, result, cause.site, generator)
    elif action == "save" and history.thread.saved is not None:
        history.thread.saved.append(generator)
    else:
        history.attempt(generators.record, action, generator, *cause)
    return result


def _queue(history: History, original: Original, callback: Original, /, **kwargs: Any) -> Any:
    """A device that has not started keeps the call for later, when the line is another."""
    cause = history.cause()

    def run_queued() -> None:
        history.thread.queued.append(cause and Cause(cause.site))
        try:
            callback()
        finally:
            history.thread.queued.pop()

    def run() -> None:
        (run_queued if has_returned else callback)()

    has_returned = False
    result = original(run, **kwargs)
    has_returned = True
    return result


def _note_creation(history: History, generator: Generator) -> None:
    site = history.site()
    if site is not None:
        history.attempt(history.generators.look_at, generator, site)


def watch_methods(history: History) -> None:
    # The class refuses new attributes, and a subclass would miss the generators that PyTorch makes.
    [attributes] = gc.get_referents(vars(Generator))
    for name in _ACTIONS:
        handler = functools.partial(_call, history, name)
        if name in attributes:
            original = attributes[name]
            attributes[name] = intercepting(original, handler)
            _forget_cached_attributes(Generator)
        if name in vars(StandInGenerator):
            intercept(StandInGenerator, name, handler)
    for module in torch.cuda.random, torch.xpu.random:
        intercept(module, "_lazy_call", functools.partial(_queue, history))
    creation_listeners.append(functools.partial(_note_creation, history))
