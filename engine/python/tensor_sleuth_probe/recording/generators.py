"""Reads the state of the generator that an op may draw from."""

import functools
import hashlib
import json
import struct
from collections.abc import Sequence
from typing import Any

import torch
from torch import Generator

from ..stand_in.generator import StandInGenerator, as_stand_in_generator, default_generator
from .call import Call
from .memory import unobserved, with_host_bytes

_MT19937_STATE_BYTES = 5056
#: The seed, the words left plus one, two fields of no interest, and the first two state words.
_MT19937_HEAD = struct.Struct("=Qi12xQQ")
_MT19937_WORDS = 624
_PHILOX_STATE = struct.Struct("=QQ")
_PHILOX_DEVICES = ("cuda", "xpu")


def _default_generator(device: torch.device) -> Generator | None:
    if device.type == "cpu":
        return torch.default_generator
    if device.type == "mps":
        is_built = hasattr(torch._C, "_mps_get_default_generator")
        return torch.mps._get_default_mps_generator() if is_built else default_generator("mps")
    module = getattr(torch, device.type, None)
    generators: Sequence[Generator] = getattr(module, "default_generators", ())
    if module is None or not generators:
        return None
    index = module.current_device() if device.index is None else device.index
    return generators[index] if index < len(generators) else None


def _state_of(generator: Generator) -> bytes:
    with unobserved():
        return with_host_bytes(generator.get_state(), bytes)


class Generators:
    def __init__(self) -> None:
        #: Each generator is held, so that no other takes its address.
        self._ids: dict[int, tuple[int, Generator]] = {}
        #: The seeds that PyTorch picked itself.
        self._unchosen = {torch.default_generator.initial_seed(), Generator().initial_seed()}
        self._learn_device_seeds()
        self._learn_random_seeds()

    def before(
        self, call: Call, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> tuple[Generator, bytes] | None:
        generator = call.facts.argument("generator", args, kwargs)
        if not isinstance(generator, Generator):
            device = kwargs.get("device")
            if not isinstance(device, torch.device):
                device = call.inputs[0].device if call.inputs else torch.device("cpu")
            generator = _default_generator(device)
        else:
            generator = as_stand_in_generator(generator) or generator
        return None if generator is None else (generator, _state_of(generator))

    def format_draw(self, generator: Generator, before: bytes) -> str | None:
        after = _state_of(generator)
        if after == before:
            return None
        number, _ = self._ids.setdefault(_address(generator), (len(self._ids), generator))
        default = _default_generator(generator.device)
        is_default = default is not None and _address(default) == _address(generator)
        draw = {
            "generator": {"id": number, "device": str(generator.device), "isDefault": is_default},
            "before": self._decode(generator, before),
            "after": self._decode(generator, after),
        }
        return json.dumps(draw)

    def _decode(self, generator: Generator, state: bytes) -> dict[str, object]:
        device = generator.device.type
        fields: dict[str, object]
        if isinstance(generator, StandInGenerator):
            seed, offset = _PHILOX_STATE.unpack(state)
            is_seeded = generator.is_seeded and seed not in self._unchosen
            return {
                "algorithm": "standIn",
                "offset": offset,
                "seed": str(seed),
                "seeded": is_seeded,
            }
        if device == "cpu" and len(state) == _MT19937_STATE_BYTES:
            seed, left, *block = _MT19937_HEAD.unpack_from(state)
            fields = {"algorithm": "mt19937", "block": block, "used": _MT19937_WORDS + 1 - left}
        elif device in _PHILOX_DEVICES and len(state) == _PHILOX_STATE.size:
            seed, offset = _PHILOX_STATE.unpack(state)
            fields = {"algorithm": "philox", "offset": offset}
        else:
            seed = generator.initial_seed()
            fields = {"algorithm": "opaque", "hash": hashlib.sha256(state).hexdigest()[:16]}
        return {**fields, "seed": str(seed), "seeded": seed not in self._unchosen}

    def _learn_device_seeds(self) -> None:
        def learn(module: Any) -> None:
            self._unchosen.update(each.initial_seed() for each in module.default_generators)

        for name in _PHILOX_DEVICES:
            module = getattr(torch, name)
            # This runs as the device starts, ahead of any seeding that the script has queued.
            module._lazy_call(functools.partial(learn, module))
        if torch.backends.mps.is_available():
            self._unchosen.add(torch.mps._get_default_mps_generator().initial_seed())

    def _learn_random_seeds(self) -> None:
        pick_seed = torch.seed

        @functools.wraps(pick_seed)
        def seed() -> int:
            picked = pick_seed()
            self._unchosen.add(picked)
            return picked

        vars(torch)["seed"] = vars(torch.random)["seed"] = seed


def _address(generator: Any) -> int:
    return int(generator._cdata)
