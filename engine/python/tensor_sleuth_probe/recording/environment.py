"""Describes PyTorch and its devices. A device is named on first use, as asking would start it."""

import torch

from ..event_log import EventLog


class Environment:
    def __init__(self, log: EventLog) -> None:
        self._log = log
        self._devices = {"cpu": "cpu"}
        log.write("environment", entries={"torch": str(torch.__version__), "devices": "cpu"})

    def add_device(self, device: torch.device) -> None:
        name = str(device)
        if name in self._devices:
            return
        hardware_of = getattr(getattr(torch, device.type, None), "get_device_name", None)
        self._devices[name] = f"{name} ({hardware_of(device)})" if hardware_of else name
        self._log.write("environment", entries={"devices": ", ".join(self._devices.values())})
