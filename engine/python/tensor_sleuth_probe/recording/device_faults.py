"""CUDA reports a kernel's fault at some later call. Waiting for each op shows whose it is."""

import re
from collections.abc import Iterable

import torch

from ..event_log import EventLog
from ..tracebacks import message_of
from .placement import stop_reading

#: After any of these, every later call on the device fails too.
_LASTING_FAULT = re.compile(
    r"device-side assert|illegal memory access|illegal instruction|misaligned address"
    r"|unspecified launch failure|launch timed out"
)


class DeviceFaults:
    def __init__(self, log: EventLog) -> None:
        self._log = log
        self.has_struck = False

    def wait_for(self, tensors: Iterable[torch.Tensor | None]) -> None:
        """Raises if a kernel launched so far on their streams has faulted."""
        if torch.cuda._initialized and not self.has_struck:
            for device in {each.device for each in tensors if each is not None and each.is_cuda}:
                torch.cuda.current_stream(device).synchronize()

    def claims(self, error: BaseException, op: int | None) -> bool:
        """Whether this is a device's fault. The first is put down to `op`, if that is not None."""
        message = message_of(error).partition("\n")[0]
        if not isinstance(error, RuntimeError) or not _LASTING_FAULT.search(message):
            return False
        if not self.has_struck:
            self.has_struck = True
            stop_reading("cuda")
            self._log.write("deviceFault", op=op, message=message)
        if op is not None:
            self._log.write("raised", op=op, type=type(error).__name__, message=message)
        return True
