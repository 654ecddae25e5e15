"""Records `fork_rng` blocks, and checkpoints with their recomputations."""

import contextlib
import inspect
import itertools
import sys
from collections.abc import Callable, Generator, Iterator
from typing import Any

import torch

from ..import_hooks import after_import
from ..stand_in.callers import intercept
from ..tracebacks import message_of
from .callers import is_called_by_checkpoint
from .history import Cause, History

Original = Callable[..., Any]
Fields = dict[str, object]

_CHECKPOINT_MODULE = "torch.utils.checkpoint"
_CHECKPOINT_PARTS = (
    "CheckpointFunction",
    "_CheckpointFrame",
    "_checkpoint_without_reentrant_generator",
)
#: Where an autograd context keeps its checkpoint.
_FIRST_RUN = "_tensor_sleuth_checkpoint"


def _default_device_type() -> str:
    accelerator = torch.accelerator.current_accelerator()
    return "cuda" if accelerator is None else accelerator.type


def _describe_fork(arguments: dict[str, Any]) -> Fields:
    device_type = str(arguments["device_type"] or _default_device_type()).partition(":")[0]
    fields: Fields = {"kind": "fork", "deviceType": device_type}
    devices = arguments["devices"]
    # Reading an iterator would use it up.
    if isinstance(devices, (list, tuple, range, set)):
        fields["devices"] = [
            f"{device_type}:{each}" if isinstance(each, int) else str(each) for each in devices
        ]
    return fields


class Forks:
    def __init__(self, history: History) -> None:
        self._history = history
        self._thread = history.thread
        self._ids = itertools.count()
        self._signature = inspect.signature(torch.random.fork_rng)
        self._watch_forks()
        after_import(_CHECKPOINT_MODULE, self._watch_checkpoints)

    def _write_exit(self, fork: Cause) -> None:
        self._history.look(fork.site)
        self._history.log.write("forkLeft", id=fork.fork)

    def _new_fork(self, site: int | None, entry: Fields) -> Cause | None:
        """Gives None unless its entry is in the trace."""

        def enter() -> Cause | None:
            if site is None:
                return None
            fork = Cause(site, next(self._ids))
            self._history.look(site)
            self._history.log.write("forkEntered", id=fork.fork, site=site, **entry)
            return fork

        return self._history.attempt(enter)

    def _watch_forks(self) -> None:
        """A subclass of PyTorch's context manager works as a decorator too."""
        plain: Any = contextlib._GeneratorContextManager
        watched = type(plain.__name__, (plain,), {"__module__": plain.__module__})
        intercept(watched, "__enter__", self._enter)
        intercept(watched, "__exit__", self._exit)

        def fork_rng(original: Original, /, *args: Any, **kwargs: Any) -> Any:
            block = original(*args, **kwargs)
            if type(block) is plain:
                block.__class__ = watched
            return block

        intercept(torch.random, "fork_rng", fork_rng)

    def _plan(self, block: Any) -> tuple[int | None, Fields]:
        given = self._signature.bind(*block.args, **block.kwds)
        given.apply_defaults()
        fields = _describe_fork(given.arguments)
        if self._thread.checkpoints and is_called_by_checkpoint():
            site, first = self._thread.checkpoints[-1]
            device_type = fields["deviceType"]
            return site, {"kind": "recomputation", "repeats": first, "deviceType": device_type}
        is_fork = given.arguments["enabled"] and fields["deviceType"] != "meta"
        return (self._history.site() if is_fork else None), fields

    def _enter(self, original: Original, block: Any) -> Any:
        block.fork = None
        plan = self._history.attempt(self._plan, block) if hasattr(block, "args") else None
        if plan is None or plan[0] is None:
            return original(block)
        site, fields = plan[0], plan[1]
        # The entry says whether it failed, so the saves wait for it.
        saved = self._thread.saved = []
        self._thread.edge = Cause(site)
        try:
            result = original(block)
        except Exception as error:
            if failed := self._new_fork(site, {**fields, "failure": message_of(error)}):
                self._history.attempt(self._write_exit, failed)
            raise
        finally:
            self._thread.saved = self._thread.edge = None
        block.fork = self._new_fork(site, fields)
        if block.fork:
            for generator in saved:
                record = self._history.generators.record
                self._history.attempt(record, "save", generator, *block.fork)
            if fields["kind"] == "recomputation":
                self._thread.checkpoints.append(block.fork)
        return result

    def _exit(self, original: Original, block: Any, *failure: Any) -> Any:
        fork = block.fork
        if fork is None:
            return original(block, *failure)
        self._history.attempt(self._history.look, fork.site)
        self._thread.edge = fork
        try:
            return original(block, *failure)
        finally:
            self._thread.edge = None
            if fork in self._thread.checkpoints:
                self._thread.checkpoints.remove(fork)
            self._history.attempt(self._write_exit, fork)

    @contextlib.contextmanager
    def _inside(self, checkpoint: Cause | None) -> Iterator[None]:
        checkpoints = self._thread.checkpoints
        if checkpoint:
            checkpoints.append(checkpoint)
        try:
            yield
        finally:
            if checkpoint:
                checkpoints.remove(checkpoint)

    @contextlib.contextmanager
    def _first_run(self) -> Iterator[Cause | None]:
        checkpoint = self._new_fork(self._history.site(), {"kind": "checkpoint"})
        try:
            with self._inside(checkpoint):
                yield checkpoint
        finally:
            if checkpoint:
                self._history.attempt(self._write_exit, checkpoint)

    def _watch_checkpoints(self) -> None:
        """Both kinds recompute inside `fork_rng`, even when they preserve nothing."""
        module = sys.modules[_CHECKPOINT_MODULE]
        if not all(hasattr(module, name) for name in _CHECKPOINT_PARTS):
            self._history.log.notice("Checkpoints are not marked with this PyTorch.", None)
            return

        def forward(original: Original, context: Any, /, *args: Any) -> Any:
            with self._first_run() as checkpoint:
                setattr(context, _FIRST_RUN, checkpoint)
                return original(context, *args)

        def backward(original: Original, context: Any, /, *args: Any) -> Any:
            with self._inside(getattr(context, _FIRST_RUN, None)):
                return original(context, *args)

        def steps(original: Original, /, *args: Any, **kwargs: Any) -> Generator[Any, Any, None]:
            with self._first_run():
                yield from original(*args, **kwargs)

        def make_frame(original: Original, frame: Any, /, *args: Any, **kwargs: Any) -> None:
            original(frame, *args, **kwargs)
            checkpoint = next(reversed(self._thread.checkpoints), None)

            def recompute(function: Original, /, *inputs: Any) -> Any:
                with self._inside(checkpoint):
                    return function(*inputs)

            intercept(frame, "recompute_fn", recompute)

        intercept(module.CheckpointFunction, "forward", forward)
        intercept(module.CheckpointFunction, "backward", backward)
        intercept(module, "_checkpoint_without_reentrant_generator", steps)
        intercept(module._CheckpointFrame, "__init__", make_frame)
