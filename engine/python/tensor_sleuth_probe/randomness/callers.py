"""Tells the script's use of a generator from that of PyTorch's compiler or of the probe."""

import os
import sys
from types import FrameType

from ..user_code import PROBE_FOLDER, UserCode

Places = tuple[tuple[str, int], ...]


def _in_probe(*names: str) -> tuple[str, ...]:
    return tuple(PROBE_FOLDER + name.replace("/", os.sep) for name in names)


def _in_torch(*names: str) -> tuple[str, ...]:
    return tuple(f"/torch/{name}".replace("/", os.sep) for name in names)


_OWN_USE = _in_probe(
    "recording/generators.py", "recording/mode.py", "stand_in/generator.py", "compiled/", "replay/"
)
#: These put back whatever they change.
_COMPILER = _in_torch("_dynamo/", "_inductor/", "_functorch/", "_export/", "_prims/")
#: These only pass on the script's calls.
_COMPILER_PLUMBING = _in_torch(
    "_dynamo/eval_frame.py",
    "_dynamo/external_utils.py",
    "_functorch/vmap.py",
    "_functorch/apis.py",
)
_STATE_ACCESSORS = (*_in_torch("mps/__init__.py"), os.sep + "random.py", "contextlib.py")
_CHECKPOINT = _in_torch("utils/checkpoint.py")


def places_of_caller(user_code: UserCode) -> Places | None:
    """The user's lines, innermost first. None if the call is not made on the script's behalf."""
    places: list[tuple[str, int]] = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        path = frame.f_code.co_filename
        file = user_code[path]
        if file is not None:
            places.append((file, frame.f_lineno))
        elif not places and _is_incidental(path):
            return None
        frame = frame.f_back
    return tuple(places)


def _is_incidental(path: str) -> bool:
    is_compiler = any(part in path for part in _COMPILER)
    return path.startswith(_OWN_USE) or (is_compiler and not path.endswith(_COMPILER_PLUMBING))


def is_called_by_checkpoint() -> bool:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        path = frame.f_code.co_filename
        if not path.startswith(PROBE_FOLDER) and not path.endswith(_STATE_ACCESSORS):
            return path.endswith(_CHECKPOINT)
        frame = frame.f_back
    return False
