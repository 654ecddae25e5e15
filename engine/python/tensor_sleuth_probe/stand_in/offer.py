"""Makes the stand-in ready for a request, without importing PyTorch ahead of the script."""

import sys

from ..event_log import EventLog
from ..import_hooks import after_import
from ..user_code import UserCode
from .ipex_import import IpexImporter


def offer_stand_in(log: EventLog, user_code: UserCode, script_path: str) -> None:
    def watch() -> None:
        previous, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            from .routes import watch_for_requests

            watch_for_requests(log, script_path)
        except Exception as error:
            log.notice(f"The stand-in accelerator does not work with this PyTorch: {error!r}", None)
        finally:
            sys.dont_write_bytecode = previous

    after_import("torch", watch)
    sys.meta_path.append(IpexImporter(user_code))
