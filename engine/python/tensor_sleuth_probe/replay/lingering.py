"""Keeps the script's process to serve replays, once everything that the script does is over."""

import atexit
import contextlib
import gc
import io
import os
import sys
import threading
import weakref
from collections.abc import Iterator

from ..channel import Channel
from ..event_log import EventLog

_BUFFERED_FILES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)


def _flush_files() -> None:
    """A replay may kill the process, which must not lose what the script wrote."""
    for candidate in gc.get_objects():
        if type(candidate) in _BUFFERED_FILES:
            with contextlib.suppress(OSError, ValueError):
                candidate.flush()
    _flush_c_streams()


def _flush_c_streams() -> None:
    import ctypes

    with contextlib.suppress(OSError, AttributeError):
        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)


@contextlib.contextmanager
def _muted() -> Iterator[None]:
    with open(os.devnull, "w", encoding="utf-8") as nowhere:
        saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
        for descriptor in saved:
            os.dup2(nowhere.fileno(), descriptor)
        try:
            with contextlib.redirect_stdout(nowhere), contextlib.redirect_stderr(nowhere):
                yield
        finally:
            _flush_c_streams()
            for descriptor, copy in saved.items():
                os.dup2(copy, descriptor)
                os.close(copy)


def _keep_custom_ops() -> None:
    """PyTorch unregisters them in an exit handler, which would run before ours."""
    for finalizer, entry in list(vars(weakref.finalize)["_registry"].items()):
        if getattr(entry.func, "__module__", None) == "torch.library":
            finalizer.atexit = False


class Lingering:
    """Make it before the script runs: exit handlers run in reverse, so this one comes last."""

    def __init__(self, channel: Channel, log: EventLog) -> None:
        self._channel = channel
        self._log = log
        self._process = os.getpid()
        self._code: int | None = None
        atexit.register(self._serve)

    def note_exit(self, code: object) -> None:
        """`code` is what was passed to `sys.exit`."""
        number = code if isinstance(code, int) else int(code is not None)
        self._code = number & (0xFFFFFFFF if sys.platform == "win32" else 0xFF)
        _keep_custom_ops()

    def _serve(self) -> None:
        if self._code is None or os.getpid() != self._process or "torch" not in sys.modules:
            return
        # The script's daemon threads must end when they would have.
        foreign = vars(threading)["_DummyThread"]
        if any(one.daemon and not isinstance(one, foreign) for one in threading.enumerate()):
            return
        sys.dont_write_bytecode = True
        # Whatever fails here, a fresh process serves instead.
        with contextlib.suppress(Exception):
            from .devices import is_poisoned
            from .server import serve

            if is_poisoned() or not self._channel.ask("serving", code=self._code)["wanted"]:
                return
            self._log.is_open = False
            _flush_files()
            with _muted():
                serve(self._channel, ran_script=True)
