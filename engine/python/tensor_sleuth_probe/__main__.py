"""The entry point: python -u __main__.py SETTINGS [script arguments].

In place of SETTINGS it takes --replay ADDRESS, or --list-saved FILE COPY_LIMIT.
"""

import os
import sys


def load_package() -> None:
    """Makes the package importable without putting any folder of ours on the import path."""
    folder = os.path.dirname(os.path.abspath(__file__))
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]
    from importlib.util import module_from_spec, spec_from_file_location

    spec = spec_from_file_location("tensor_sleuth_probe", os.path.join(folder, "__init__.py"))
    assert spec and spec.loader
    sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])


if __name__ == "__main__":
    dont_write_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    load_package()
    from tensor_sleuth_probe.launch import launch

    sys.dont_write_bytecode = dont_write_bytecode
    launch(sys.argv[1], sys.argv[2:])
