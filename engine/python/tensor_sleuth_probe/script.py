"""Runs the editor's text as plain `python` would run the file."""

import builtins
import io
import linecache
import os
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType

from . import tracebacks
from .crash_stack import write_stack_on_crash
from .event_log import EventLog
from .script_end import announce_end
from .settings import Settings
from .stand_in.state import stand_in
from .user_code import UserCode


def _compile(path: str, source_file: str) -> CodeType:
    with open(source_file, encoding="utf-8-sig") as file:
        lines = [line if line.endswith("\n") else line + "\n" for line in file]
    source = "".join(lines)
    # With no modification time, the entry is never refreshed from the file on disk.
    linecache.cache[path] = (len(source), None, lines, path)
    try:
        return compile(source, path, "exec", dont_inherit=True)
    except SyntaxError as error:
        if error.lineno and error.lineno <= len(lines):
            error.text = lines[error.lineno - 1]
        raise


def _become_main(path: str, arguments: list[str]) -> ModuleType:
    module = ModuleType("__main__")
    vars(module).update(
        __file__=path,
        __cached__=None,
        __builtins__=builtins,
        __annotations__={},
        __loader__=SourceFileLoader("__main__", path),
    )
    sys.modules["__main__"] = module
    sys.argv[:] = [path, *arguments]
    sys.orig_argv[1:] = sys.argv
    if not getattr(sys.flags, "safe_path", False):
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    return module


def run_script(
    settings: Settings, arguments: list[str], log: EventLog, user_code: UserCode
) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # The engine reads UTF-8, whatever the system's code page.
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    tracebacks.install_printers()
    write_stack_on_crash(settings)
    module = _become_main(settings.script_path, arguments)
    uncaught: BaseException | None = None
    try:
        exec(_compile(settings.script_path, settings.source_file), vars(module))
        return
    except SystemExit:
        raise
    except BaseException as error:
        uncaught = error
    finally:
        announce_end(vars(module), uncaught)
    tracebacks.hide_probe_frames_in_chain(uncaught)
    file, line = tracebacks.place_of(uncaught, user_code)
    message = tracebacks.message_of(uncaught)
    blame = {"standInLimit": True} if stand_in.is_to_blame(uncaught) else {}
    kind = type(uncaught).__name__
    log.write("exception", type=kind, message=message, file=file, line=line, **blame)
    tracebacks.print_uncaught(uncaught)
    sys.exit(1)
