"""Turns a request into a call of one op, and runs it."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..recording.schema import facts_of
from .mappings import MAPPINGS

_NAMED_TYPES = ("ScalarType", "Layout", "MemoryFormat")
_SCALAR_DTYPES = {bool: torch.bool, int: torch.int64, float: torch.float64}


def find_op(name: str) -> Any:
    """None for an op that only the script defined."""
    found: Any = torch.ops
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def _decode(given: Any, tensors: dict[int, Tensor]) -> Any:
    if isinstance(given, list):
        return [_decode(item, tensors) for item in given]
    if not isinstance(given, dict):
        return given
    if "tensor" in given:
        return tensors[given["tensor"]]
    return float(given["float"]) if "float" in given else int(given["int"])


def _retarget(parameter: Any, given: Any, device: str, is_precise: bool) -> Any:
    kind = str(parameter.real_type)
    if "Device" in kind:
        return torch.device(device)
    if parameter.name == "pin_memory" and given:
        return False
    if isinstance(given, str) and any(name in kind for name in _NAMED_TYPES):
        # For some names, `getattr` would import a module.
        named = vars(torch).get(given)
        if not isinstance(named, (torch.dtype, torch.layout, torch.memory_format)):
            raise ValueError(f"PyTorch has no dtype, layout or memory format {given!r}.")
        return torch.float64 if is_precise and getattr(named, "is_floating_point", False) else named
    return given


def _flatten(returned: Any) -> Iterator[Tensor | None]:
    if isinstance(returned, (list, tuple)):
        for item in returned:
            if item is None or isinstance(item, (Tensor, list, tuple)):
                yield from _flatten(item)
    else:
        yield returned


class Call:
    def __init__(self, op: Any, request: dict[str, Any], tensors: dict[int, Tensor]) -> None:
        self._op = op
        self._parameters = op._schema.arguments
        by_name = {parameter.name: parameter for parameter in self._parameters}
        is_precise = request["nudge"] is not None

        def convert(parameter: Any, given: Any) -> Any:
            return _retarget(parameter, _decode(given, tensors), request["device"], is_precise)

        args = [convert(*pair) for pair in zip(self._parameters, request["args"], strict=False)]
        self._args = facts_of(op).with_tensors_restored(args)
        kwargs = request["kwargs"]
        if "device" in by_name and by_name["device"].kwarg_only:
            kwargs = {"device": None, **kwargs}
        self._kwargs = {name: convert(by_name[name], given) for name, given in kwargs.items()}

        name = request["name"].removeprefix("aten.").removesuffix(".default")
        mapped = MAPPINGS.get(name) if request["isForeign"] else None
        self._mapping = mapped[0] if mapped else None
        self.mapped_to = mapped[1] if mapped else None

    def _named(self) -> dict[str, Any]:
        return {
            parameter.name: self._args[position]
            if position < len(self._args)
            else self._kwargs.get(parameter.name, parameter.default_value)
            for position, parameter in enumerate(self._parameters)
        }

    def run(self) -> list[Tensor | None]:
        """What it returned, flattened as in the trace. A number comes as a tensor."""
        if self._mapping:
            returned = self._mapping(self._named())
        else:
            returned = self._op(*self._args, **self._kwargs)
        if dtype := _SCALAR_DTYPES.get(type(returned)):
            return [torch.tensor(returned, dtype=dtype, device="cpu")]
        return [] if returned is None else list(_flatten(returned))
