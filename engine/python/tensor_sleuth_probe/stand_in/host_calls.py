"""Calls on the CPU that involve the stand-in. Only the recording mode sees those."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from .generator import as_stand_in_generator
from .pinning import mark_pinned


def run_on_host_terms(run: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    given = kwargs.get("generator")
    if given is not None and (generator := as_stand_in_generator(given)):
        device = kwargs.get("device") or next(
            (each.device for each in args if isinstance(each, Tensor)), None
        )
        if device is None or device.type == "cpu":
            found = generator.device.type
            raise RuntimeError(f"Expected a 'cpu' device type for generator but found '{found}'")
    if kwargs.get("pin_memory"):
        return mark_pinned(run(args, {**kwargs, "pin_memory": False}))
    return run(args, kwargs)
