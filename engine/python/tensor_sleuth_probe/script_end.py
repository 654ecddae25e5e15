"""Lets the recorder take a last look while the script's variables are still alive."""

from collections.abc import Callable
from typing import Any

#: Each is given the script's globals, and the exception that ended it.
listeners: list[Callable[[dict[str, Any], BaseException | None], object]] = []


def announce_end(variables: dict[str, Any], error: BaseException | None) -> None:
    for listener in listeners:
        listener(variables, error)
