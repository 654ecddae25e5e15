"""Reads and decodes the states of generators, and records each change."""

import functools
import hashlib
import json
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Generator

from ..event_log import EventLog
from ..stand_in.generator import StandInGenerator, as_stand_in_generator, default_generator
from ..stand_in.state import stand_in
from .call import Call
from .memory import unobserved, with_host_bytes

_MT19937_STATE_BYTES = 5056
#: The seed, the words left plus one, two fields of no interest, and the first two state words.
_MT19937_HEAD = struct.Struct("=Qi12xQQ")
#: After the state words: a spare double and whether it is valid, then the same for a float.
_MT19937_SPARES = struct.Struct("=8xd8xi4xf?3x")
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


def _is_default(generator: Generator) -> bool:
    device = generator.device
    if isinstance(generator, StandInGenerator):
        return generator is default_generator(device.type)
    # Asking for the current device would start it.
    if device.type in _PHILOX_DEVICES and device.index is None:
        return False
    default = _default_generator(device)
    return default is not None and _address(default) == _address(generator)


def _spare_normal(state: bytes) -> dict[str, float]:
    spares = _MT19937_SPARES.unpack(state[-_MT19937_SPARES.size :])
    double, has_double, single, has_single = spares
    spare = single if has_single else double
    return {"spareNormal": spare} if (has_single or has_double) and math.isfinite(spare) else {}


@dataclass
class _Track:
    #: Held, so that no other generator takes its address.
    generator: Generator
    is_default: bool
    #: As last recorded.
    state: bytes
    #: The latest seeding of a stand-in that the script has not asked for yet.
    postponed: dict[str, object] | None = None

    @property
    def is_absent(self) -> bool:
        generator = self.generator
        is_stand_in = isinstance(generator, StandInGenerator)
        return is_stand_in and self.is_default and stand_in.kind != generator.device.type


class Generators:
    def __init__(self, log: EventLog) -> None:
        self._log = log
        #: By address.
        self._tracks: dict[int, _Track] = {}
        self._defaults: list[_Track] = []
        #: By address, or by the name of a foreign library.
        self._ids: dict[int | str, int] = {}
        #: The seeds that PyTorch picked itself.
        self._unchosen = {torch.default_generator.initial_seed(), Generator().initial_seed()}
        self._learn_device_seeds()

    def before(
        self, call: Call, args: Sequence[Any], kwargs: dict[str, Any], is_twin: bool
    ) -> tuple[Generator, bytes] | None:
        generator = call.facts.argument("generator", args, kwargs)
        if not isinstance(generator, Generator):
            device = kwargs.get("device")
            if not isinstance(device, torch.device):
                device = call.inputs[0].device if call.inputs else torch.device("cpu")
            generator = _default_generator(device)
        else:
            generator = as_stand_in_generator(generator) or generator
        if generator is None:
            return None
        state = _state_of(generator) if is_twin else self.look_at(generator, call.site)
        return generator, state

    def format_draw(self, generator: Generator, before: bytes, is_twin: bool) -> str | None:
        after = _state_of(generator)
        if after == before:
            return None
        # A twin's draws are undone.
        if not is_twin:
            self._tracks[_address(generator)].state = after
        draw = {
            "generator": self._describe(generator),
            "before": self._decode(generator, before),
            "after": self._decode(generator, after),
        }
        return json.dumps(draw)

    def look_at(self, generator: Generator, site: int, original: Generator | None = None) -> bytes:
        """Gives its state, once the trace accounts for it. It may be a new copy of `original`."""
        state = _state_of(generator)
        track = self._tracks.get(_address(generator))
        if track is None:
            track = _Track(generator, _is_default(generator), state)
            self._tracks[_address(generator)] = track
            if track.is_default:
                self._defaults.append(track)
            else:
                source = {"cloneOf": self._describe(original)["id"]} if original else {}
                after = self._decode(generator, state)
                self._write(generator, {"action": "create", "site": site, "after": after, **source})
        if track.postponed and not track.is_absent:
            self._write(generator, track.postponed)
            track.postponed = None
        if state != track.state:
            # Compiled code and CUDA graphs draw unseen, and an extension may seed.
            was, now = self._decode(generator, track.state), self._decode(generator, state)
            self.record("advance" if was["seed"] == now["seed"] else "seed", generator, site)
        return state

    def look_at_defaults(self, site: int) -> None:
        for track in self._defaults:
            if not track.is_absent:
                self.look_at(track.generator, site)

    def record(self, action: str, generator: Generator, site: int, fork: int | None = None) -> None:
        """Call `look_at` before the change, and this after it."""
        track = self._tracks.get(_address(generator))
        if track is None:
            return
        before, track.state = track.state, _state_of(generator)
        step: dict[str, object] = {
            "action": action,
            "site": site,
            "after": self._decode(generator, track.state),
        }
        if track.is_absent:
            track.postponed = step
            return
        step["before"] = self._decode(generator, before)
        self._write(generator, step if fork is None else {**step, "fork": fork})

    def note_unchosen(self, seed: int) -> None:
        self._unchosen.add(seed)

    def describe_foreign(self, library: str) -> dict[str, object]:
        number = self._ids.setdefault(library, len(self._ids))
        return {"id": number, "device": "cpu", "isDefault": True, "library": library}

    def _describe(self, generator: Generator) -> dict[str, object]:
        number = self._ids.setdefault(_address(generator), len(self._ids))
        return {"id": number, "device": str(generator.device), "isDefault": _is_default(generator)}

    def _write(self, generator: Generator, step: dict[str, object]) -> None:
        self._log.write("random", generator=self._describe(generator), **step)

    def _decode(self, generator: Generator, state: bytes) -> dict[str, object]:
        device = generator.device.type
        fields: dict[str, object]
        if isinstance(generator, StandInGenerator):
            seed, offset = _PHILOX_STATE.unpack(state)
            is_seeded = seed != generator.picked_seed and seed not in self._unchosen
            return {
                "algorithm": "standIn",
                "offset": offset,
                "seed": str(seed),
                "seeded": is_seeded,
            }
        if device == "cpu" and len(state) == _MT19937_STATE_BYTES:
            seed, left, *block = _MT19937_HEAD.unpack_from(state)
            fields = {"algorithm": "mt19937", "block": block, "used": _MT19937_WORDS + 1 - left}
            fields |= _spare_normal(state)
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


def _address(generator: Any) -> int:
    return int(generator._cdata)
