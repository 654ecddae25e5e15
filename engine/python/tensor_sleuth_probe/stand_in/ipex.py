"""Stands in for `intel_extension_for_pytorch`, whose device PyTorch now has built in."""

import functools
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

from .state import stand_in

_NAME = "intel_extension_for_pytorch"


def _optimize(model: Any, dtype: Any = None, optimizer: Any = None, *_: Any, **__: Any) -> Any:
    stand_in.notice(f"{_NAME} is not installed, so its `optimize` left the model as it was.")
    return model if optimizer is None else (model, optimizer)


def _autocast(
    enabled: bool = True, dtype: torch.dtype = torch.bfloat16, cache_enabled: bool = True
) -> torch.autocast:
    return torch.autocast("xpu", dtype, enabled, cache_enabled)


def _missing(name: str) -> None:
    error = AttributeError(f"module '{_NAME}' has no attribute '{name}'")
    raise error if name.startswith("_") else stand_in.limit(error, f"has no {_NAME}.{name}")


def fill_ipex(module: ModuleType) -> None:
    vars(module).update(
        __version__=str(torch.__version__),
        __getattr__=_missing,
        optimize=_optimize,
        xpu=torch.xpu,
    )
    scaler = functools.partial(torch.GradScaler, "xpu")
    vars(torch.xpu).setdefault("amp", SimpleNamespace(autocast=_autocast, GradScaler=scaler))
    vars(torch.xpu).setdefault("optimize", _optimize)
