"""Answers an import of Intel's extension, which may come before that of PyTorch."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ..user_code import UserCode


class IpexImporter:
    """It goes last on `sys.meta_path`, so that an installed package wins."""

    def __init__(self, user_code: UserCode) -> None:
        self._user_code = user_code

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != "intel_extension_for_pytorch":
            return None
        frame = sys._getframe(1)
        while frame.f_back and frame.f_code.co_filename.startswith("<frozen importlib._boot"):
            frame = frame.f_back
        # Libraries and `importlib.util.find_spec` only want to know whether it is installed.
        if self._user_code[frame.f_code.co_filename] is None:
            return None
        importlib.import_module("torch")
        from .activation import is_present, request

        loader: Any = self
        return ModuleSpec(name, loader) if is_present("xpu") or request("xpu") else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        from .ipex import fill_ipex

        fill_ipex(module)
