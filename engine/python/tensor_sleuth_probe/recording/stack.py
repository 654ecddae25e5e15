"""Reads what the Python stack says about the op that is being dispatched."""

import functools
import os
import sys
from types import CodeType, FrameType

from torch.nn import Module

from ..user_code import PROBE_FOLDER, UserCode

#: One call in progress: its frame's address, its code and its instruction.
CallPoint = tuple[int, CodeType, int]

# This frame's variables never change, so a snapshot of them keeps nothing alive for longer.
_MODULE_CALL: CodeType = vars(Module)["_wrapped_call_impl"].__code__
_PLUMBING = ("torch/_ops.py", "torch/_compile.py", "torch/_dynamo/eval_frame.py")
_COMPARISON = "torch/testing/_comparison.py"


@functools.cache
def library_name(file: str) -> str | None:
    """The file as it is imported, which names no folder of this machine. None for plumbing."""
    if file.startswith(PROBE_FOLDER):
        return None
    folders = [entry + os.sep for entry in sys.path if isinstance(entry, str) and entry]
    folder = max(filter(file.startswith, folders), key=len, default=None)
    name = file[len(folder) :].replace(os.sep, "/") if folder else os.path.basename(file)
    return None if name in _PLUMBING else name


class Stack:
    """It holds frames, and so their tensors: drop it before the op runs."""

    __slots__ = (
        "is_comparison",
        "library",
        "model",
        "module",
        "places",
        "point",
        "user_frames",
    )

    def __init__(self, user_code: UserCode) -> None:
        #: The user's own frames and their places, innermost first.
        self.user_frames: list[FrameType] = []
        self.places: list[tuple[str, int]] = []
        #: The innermost frame of a library, inside all of the user's: file, line and function.
        self.library: tuple[str, int, str] | None = None
        #: The call that dispatched the op.
        self.point: CallPoint | None = None
        self.is_comparison = False
        innermost = outermost = None
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            code = frame.f_code
            file = user_code[code.co_filename]
            if file is not None:
                self.point = self.point or (id(frame), code, frame.f_lasti)
                self.user_frames.append(frame)
                self.places.append((file, frame.f_lineno))
            elif code is _MODULE_CALL:
                innermost, outermost = innermost or frame, frame
            elif not self.places and (name := library_name(code.co_filename)):
                if self.library is None:
                    self.point = (id(frame), code, frame.f_lasti)
                    self.library = (name, frame.f_lineno or 0, code.co_name)
                if name == _COMPARISON:
                    self.is_comparison = True
            frame = frame.f_back
        #: The innermost and the outermost module that is being called.
        self.module: Module | None = innermost.f_locals["self"] if innermost else None
        self.model: Module | None = outermost.f_locals["self"] if outermost else None

    def leave_compiled_frames(self) -> None:
        """A function that `torch.compile` has rewritten stands at its `def`, so take its caller."""
        while len(self.places) > 1 and any(
            name.startswith(("__compiled_fn", "__resume_at"))
            for name in self.user_frames[0].f_code.co_names
        ):
            del self.user_frames[0], self.places[0]
        self.library = None
