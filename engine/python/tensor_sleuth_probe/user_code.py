"""Tells the user's own files from libraries, and names them as the trace does."""

import os

PROBE_FOLDER = os.path.dirname(os.path.abspath(__file__)) + os.sep
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}


def _as_prefix(folder: str) -> str:
    return os.path.normcase(os.path.realpath(folder)) + os.sep


class UserCode(dict[str, str | None]):
    """Maps a code object's file to its name in the trace, or to None if it is not the user's."""

    def __init__(self, script_path: str) -> None:
        super().__init__({script_path: os.path.basename(script_path)})
        self._folder = os.path.realpath(os.path.dirname(script_path))
        self._libraries = [_as_prefix(os.path.dirname(os.__file__)), _as_prefix(PROBE_FOLDER)]

    def add_library(self, folder: str) -> None:
        self._libraries.append(_as_prefix(folder))

    def __missing__(self, file: str) -> str | None:
        name = self[file] = self._name(file)
        return name

    def _name(self, file: str) -> str | None:
        # Frozen modules and generated code have names that are no files.
        if not os.path.isfile(file):
            return None
        path = os.path.realpath(file)
        if self._is_library(os.path.normcase(path)):
            return None
        try:
            return os.path.relpath(path, self._folder).replace(os.sep, "/")
        except ValueError:  # It is on another drive.
            return path.replace(os.sep, "/")

    def _is_library(self, path: str) -> bool:
        inductor_cache = os.environ.get("TORCHINDUCTOR_CACHE_DIR")
        return (
            path.startswith(tuple(self._libraries))
            or not _PACKAGE_FOLDERS.isdisjoint(path.split(os.sep))
            or bool(inductor_cache and path.startswith(_as_prefix(inductor_cache)))
        )
