"""Knows each module's path in its model. It runs none of a module's own code, and holds none."""

import weakref
from collections.abc import Iterator
from typing import Any

from torch import Tensor
from torch.nn import Module


def _members(module: Module, kind: str) -> dict[str, Any]:
    # A module whose `__init__` is still running may have no tables yet.
    members: dict[str, Any] = vars(module).get(kind, {})
    return members


def _walk(root: Module, path: str) -> Iterator[tuple[Module, str]]:
    """In the order of `named_modules`, so a shared module goes by its first path."""
    seen = set()
    waiting = [(root, path)]
    while waiting:
        module, path = waiting.pop()
        if id(module) in seen:
            continue
        seen.add(id(module))
        yield module, path
        for name, child in reversed(list(_members(module, "_modules").items())):
            if issubclass(type(child), Module):
                waiting.append((child, f"{path}.{name}" if path else name))


class Modules:
    def __init__(self) -> None:
        self._known: dict[int, tuple[weakref.ref[Module], str]] = {}

    def knows(self, module: Module) -> bool:
        return id(module) in self._known

    def path_of(self, module: Module, outermost: Module) -> str:
        if id(module) not in self._known:
            self._learn(outermost, self._known.get(id(outermost), (None, ""))[1])
            if id(module) not in self._known:
                self._learn(module, "")
        return self._known[id(module)][1]

    def meet(self, module: Module, variable: str) -> bool:
        """True for a new one. A lone layer takes its variable's name, or all would be "weight"."""
        if id(module) in self._known or variable == "self":
            return False
        self._learn(module, "" if _members(module, "_modules") else variable)
        return True

    def tensors_under(self, root: Module) -> Iterator[tuple[Tensor, str]]:
        for module, path in _walk(root, self.path_of(root, root)):
            yield from self._own_tensors(module, path)

    def all_tensors(self) -> Iterator[tuple[Tensor, str]]:
        for reference, path in self._known.copy().values():
            module = reference()
            if module is not None:
                yield from self._own_tensors(module, path)

    def _own_tensors(self, module: Module, path: str) -> Iterator[tuple[Tensor, str]]:
        for kind in ("_parameters", "_buffers"):
            for name, tensor in list(_members(module, kind).items()):
                if tensor is not None:
                    yield tensor, f"{path}.{name}" if path else name

    def _learn(self, root: Module, root_path: str) -> None:
        for module, path in _walk(root, root_path):
            self._remember(module, path)

    def _remember(self, module: Module, path: str) -> None:
        key, known = id(module), self._known
        known[key] = (weakref.ref(module, lambda _: known.pop(key, None)), path)
