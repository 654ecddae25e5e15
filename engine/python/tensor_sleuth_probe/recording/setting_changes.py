"""Records the precision settings, and each change as the next op meets it."""

import torch

from ..event_log import EventLog
from ..precision import fingerprint, read_settings
from .autocast import autocast_dtypes


def _describe_autocast(dtypes: dict[str, torch.dtype]) -> str:
    backend = torch._C._get_privateuse1_backend_name()
    parts = [f"{device} {dtype}" for device, dtype in dtypes.items()]
    return ", ".join(parts).replace("torch.", "").replace("privateuseone", backend) or "off"


class SettingChanges:
    def __init__(self, log: EventLog) -> None:
        self._log = log
        self._recorded: dict[str, str] = {}
        self._fingerprint = fingerprint()
        self._autocast: dict[str, torch.dtype] = {}
        self._record(None)

    def before_op(self, site: int) -> None:
        current, autocast = fingerprint(), autocast_dtypes()
        if current != self._fingerprint or autocast != self._autocast:
            self._fingerprint, self._autocast = current, autocast
            self._record(site)

    def _record(self, site: int | None) -> None:
        settings = {**read_settings(), "autocast": _describe_autocast(self._autocast)}
        for name, value in settings.items():
            if self._recorded.get(name) != value:
                self._log.write("setting", name=name, value=value, site=site)
        self._recorded = settings
