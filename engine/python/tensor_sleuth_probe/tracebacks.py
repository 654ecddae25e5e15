"""Keeps the probe's frames out of what the user reads, and shows the lines that really ran."""

import sys
import threading
import traceback
import warnings
from types import FrameType, TracebackType

from .user_code import PROBE_FOLDER, UserCode


def _is_probe(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(PROBE_FOLDER)


def hide_probe_frames(error: BaseException) -> None:
    """Follow it with a bare `raise`, which from Python 3.11 on adds no frame back."""
    kept: list[TracebackType] = []
    entry = error.__traceback__
    while entry is not None:
        if not _is_probe(entry.tb_frame):
            kept.append(entry)
        entry = entry.tb_next
    for outer in reversed(kept):
        outer.tb_next = entry
        entry = outer
    error.__traceback__ = entry


def hide_probe_frames_in_chain(error: BaseException) -> None:
    seen: set[int] = set()
    waiting: list[BaseException | None] = [error]
    while waiting:
        link = waiting.pop()
        if link is not None and id(link) not in seen:
            seen.add(id(link))
            hide_probe_frames(link)
            waiting += [link.__cause__, link.__context__]


def message_of(error: BaseException) -> str:
    try:
        return str(error.msg if isinstance(error, SyntaxError) else error)
    except Exception:
        return "<exception str() failed>"


def place_of(error: BaseException, user_code: UserCode) -> tuple[str | None, int | None]:
    """The innermost line of the user's own that the exception passed through."""
    places: list[tuple[str, int | None]] = [
        (frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    for file, line in reversed(places):
        if user_code[file] is not None:
            return user_code[file], line if line and line > 0 else None
    return None, None


def print_uncaught(error: BaseException) -> None:
    if sys.excepthook is sys.__excepthook__:
        # The built-in hook reads lines from disk, where the text may be older or absent.
        traceback.print_exception(error)
    else:
        sys.excepthook(type(error), error, error.__traceback__)


def _print_uncaught_in_thread(failure: threading.ExceptHookArgs) -> None:
    if failure.exc_value is None or failure.exc_type is SystemExit:
        return
    hide_probe_frames_in_chain(failure.exc_value)
    name = failure.thread.name if failure.thread else threading.get_ident()
    print(f"Exception in thread {name}:", file=sys.stderr)
    traceback.print_exception(failure.exc_value)


def install_printers() -> None:
    threading.excepthook = _print_uncaught_in_thread
    show = vars(warnings)["_showwarnmsg"]

    def show_at_caller(warning: warnings.WarningMessage) -> None:
        """A kernel's warning is blamed on the innermost Python frame, which is the probe's."""
        if warning.filename.startswith(PROBE_FOLDER):
            frame = sys._getframe()
            while _is_probe(frame) and frame.f_back:
                frame = frame.f_back
            warning.filename, warning.lineno = frame.f_code.co_filename, frame.f_lineno
        show(warning)

    vars(warnings)["_showwarnmsg"] = show_at_caller
