"""Watches Python's `random` and NumPy's global generator, also before PyTorch is imported."""

import functools
import hashlib
import sys
from collections import deque
from collections.abc import Callable
from types import MethodType
from typing import Any, NamedTuple

from ..import_hooks import after_import
from ..tracebacks import hide_probe_frames
from ..user_code import UserCode
from .callers import Places, places_of_caller

State = dict[str, object]

_MAX_SEED_LENGTH = 80
#: A script that never imports PyTorch has nobody to take its steps.
_MAX_WAITING_STEPS = 10_000
#: The seed of a state that comes from elsewhere, such as a file.
_UNKNOWN_SEED = "unknown"


class ForeignStep(NamedTuple):
    library: str
    action: str
    #: None for an advance, which is noticed only later.
    places: Places | None
    before: State
    after: State


def _as_bytes(state: Any) -> bytes:
    if isinstance(state, dict):
        return b",".join(map(_as_bytes, state.values()))
    return bytes(state.tobytes()) if hasattr(state, "tobytes") else repr(state).encode()


def _as_written(seed: object) -> str:
    if isinstance(seed, int) and seed.bit_length() > 256:
        # Python refuses to print a huge integer in decimal.
        text = hex(seed)
    else:
        text = repr(seed) if isinstance(seed, str) else str(seed)
    return text if len(text) <= _MAX_SEED_LENGTH else text[:_MAX_SEED_LENGTH] + "…"


class _Generator:
    def __init__(self, library: str, read: Callable[[], object]) -> None:
        self.library = library
        self._read = read
        self.state: State = {"algorithm": "foreign", "seed": "", "seeded": False}
        self.state["hash"] = self.hash()
        self._saved: dict[object, State] = {}

    def hash(self) -> str:
        return hashlib.sha256(_as_bytes(self._read())).hexdigest()[:16]

    def state_after(self, action: str, given: object) -> State:
        if action == "save":
            return self._saved.setdefault(self.state["hash"], self.state)
        now = {**self.state, "hash": self.hash()}
        if action == "restore":
            return self._saved.get(now["hash"], {**now, "seed": _UNKNOWN_SEED, "seeded": True})
        seed = "" if given is None else _as_written(given)
        return {**now, "seed": seed, "seeded": given is not None}


class ForeignGenerators:
    def __init__(self, user_code: UserCode) -> None:
        self._user_code = user_code
        self._generators: list[_Generator] = []
        #: The steps that the trace does not have yet.
        self.steps: deque[ForeignStep] = deque(maxlen=_MAX_WAITING_STEPS)
        self.on_step: Callable[[], object] = lambda: None
        #: The recorder hides this from `torch.compile`.
        self.call: Callable[..., Any] = ForeignGenerators._call
        after_import("random", self._watch_python)
        after_import("numpy.random", self._watch_numpy)

    def look(self) -> None:
        for generator in self._generators:
            now = generator.hash()
            if now != generator.state["hash"]:
                self._add(generator, "advance", None, {**generator.state, "hash": now})

    def _add(self, generator: _Generator, action: str, places: Places | None, after: State) -> None:
        self.steps.append(ForeignStep(generator.library, action, places, generator.state, after))
        generator.state = after

    def _watch_python(self) -> None:
        module = sys.modules["random"]
        # The script's folder may have a module of that name.
        if not hasattr(module, "_inst"):
            return
        read = module.getstate

        def summary() -> object:
            _, words, spare_normal = read()
            return hash(words), spare_normal

        generator = _Generator("python", summary)
        for name, action in ("seed", "seed"), ("getstate", "save"), ("setstate", "restore"):
            method = getattr(module, name)
            watched = self._watched(generator, action, method.__func__, first_argument=1)
            setattr(module, name, MethodType(watched, method.__self__))
        self._generators.append(generator)

    def _watch_numpy(self) -> None:
        module = sys.modules["numpy.random"]
        generator = _Generator("numpy", functools.partial(module.get_state, legacy=False))
        for name, action in ("seed", "seed"), ("get_state", "save"), ("set_state", "restore"):
            watched = self._watched(generator, action, getattr(module, name), first_argument=0)
            # Pickling finds a function by its name.
            watched.__module__, watched.__qualname__ = module.__name__, name
            setattr(module, name, watched)
        self._generators.append(generator)

    def _call(
        self, generator: _Generator, action: str, given: object, run: Callable[[], object]
    ) -> object:
        places = places_of_caller(self._user_code)
        if places is None:
            return run()
        self.look()
        result = run()
        self._add(generator, action, places, generator.state_after(action, given))
        self.on_step()
        return result

    def _watched(
        self, generator: _Generator, action: str, original: Callable[..., Any], first_argument: int
    ) -> Callable[..., Any]:
        @functools.wraps(original)
        def watched(*args: Any, **kwargs: Any) -> Any:
            try:
                given = next(iter(args[first_argument:]), kwargs.get("a", kwargs.get("seed")))
                run = functools.partial(original, *args, **kwargs)
                return self.call(self, generator, action, given, run)
            except BaseException as error:
                hide_probe_frames(error)
                raise

        return watched
