"""What `torch.cuda`, `torch.xpu` and `torch.mps` do on the stand-in."""

import contextlib
import functools
import os
from collections import defaultdict
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from .callers import intercept, is_called_by_torch
from .generator import default_generator
from .kernels import require_first_device
from .state import stand_in
from .streams import Event, Stream
from .tensors import usage

Answers = dict[str, Callable[..., Any]]

_NAME = "Tensor Sleuth stand-in"
#: An Ampere card's, which is the oldest with bfloat16.
_CAPABILITY = (8, 0)
#: Reported where the system does not tell how much memory the host has.
_ASSUMED_BYTES = 16 << 30


def _total_bytes() -> int:
    if not hasattr(os, "sysconf"):
        return _ASSUMED_BYTES
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _properties() -> SimpleNamespace:
    return SimpleNamespace(
        name=_NAME,
        major=_CAPABILITY[0],
        minor=_CAPABILITY[1],
        total_memory=_total_bytes(),
        multi_processor_count=os.cpu_count() or 1,
    )


def _memory_statistics() -> dict[str, int]:
    figures: dict[str, int] = defaultdict(int)
    for pool in "allocated", "active", "requested", "reserved":
        figures[f"{pool}_bytes.all.current"] = usage.live
        figures[f"{pool}_bytes.all.peak"] = usage.peak
    return figures


def _select(device: Any = None) -> None:
    if isinstance(device, int):
        device = torch.device(str(stand_in.kind), max(device, 0))
    if device is not None:
        require_first_device(torch.device(device))


def _is_available() -> bool:
    return stand_in.is_needed or is_called_by_torch()


def _ignoring_arguments(groups: dict[str, Callable[[], Any]]) -> Answers:
    def answering(answer: Callable[[], Any]) -> Callable[..., Any]:
        return lambda *args, **kwargs: answer()

    return {name: answering(answer) for names, answer in groups.items() for name in names.split()}


@functools.cache
def requests(kind: str) -> Answers:
    """The functions that raise where the device is absent."""
    generator = default_generator(kind)
    return {
        "set_device": _select,
        "get_rng_state_all": lambda: [generator.get_state()],
        **_ignoring_arguments(
            {
                "init synchronize ipc_collect reset_accumulated_memory_stats": lambda: None,
                "set_per_process_memory_fraction set_stream set_sync_debug_mode": lambda: None,
                "current_device": lambda: 0,
                "current_stream default_stream": functools.cache(Stream),
                "get_device_name": lambda: _NAME,
                "get_device_capability": lambda: _CAPABILITY,
                "get_device_properties": _properties,
                "get_rng_state": generator.get_state,
                "initial_seed": generator.initial_seed,
                "mem_get_info": lambda: (_total_bytes() - usage.live, _total_bytes()),
                "recommended_max_memory": _total_bytes,
                "current_allocated_memory driver_allocated_memory": lambda: usage.live,
                "reset_peak_memory_stats reset_max_memory_allocated": usage.reset_peak,
            }
        ),
    }


@functools.cache
def seeders(kind: str) -> Answers:
    """These are no request: PyTorch keeps them until the device starts."""
    generator = default_generator(kind)

    def manual_seed(seed: int) -> None:
        generator.manual_seed(int(seed))

    def seed() -> None:
        generator.seed()

    return dict(manual_seed=manual_seed, manual_seed_all=manual_seed, seed=seed, seed_all=seed)


def _other_answers(kind: str) -> Answers:
    def set_rng_state(new_state: torch.Tensor, device: object = None) -> None:
        default_generator(kind).set_state(new_state)

    return {
        "set_rng_state": set_rng_state,
        "set_rng_state_all": lambda new_states: set_rng_state(*new_states),
        **_ignoring_arguments(
            {
                "_lazy_init empty_cache": lambda: None,
                "_exchange_device _maybe_exchange_device": lambda: 0,
                "_is_in_bad_fork is_current_stream_capturing": lambda: False,
                "is_initialized is_bf16_supported": lambda: True,
                "is_available": _is_available,
                "device_count": lambda: int(_is_available()),
                "get_amp_supported_dtype": lambda: [torch.float16, torch.bfloat16],
                "memory_allocated memory_reserved": lambda: usage.live,
                "max_memory_allocated max_memory_reserved": lambda: usage.peak,
                "memory_stats": _memory_statistics,
                "memory_summary": lambda: f"{_NAME}: {usage.live} bytes, at most {usage.peak}",
                "stream": contextlib.nullcontext,
            }
        ),
    }


def _replace(module: Any, answers: Answers) -> None:
    def answer_instead(answer: Callable[..., Any], _: object, /, *args: Any, **kwargs: Any) -> Any:
        return answer(*args, **kwargs)

    for name, answer in answers.items():
        if hasattr(module, name):
            intercept(module, name, functools.partial(answer_instead, answer))
        else:
            setattr(module, name, answer)


def fill_device_module(kind: str) -> None:
    module = getattr(torch, kind)
    answers = {**requests(kind), **seeders(kind), **_other_answers(kind)}
    _replace(module, answers)
    for part in (getattr(module, name, None) for name in ("random", "memory")):
        _replace(part, {name: each for name, each in answers.items() if hasattr(part, name)})
    shared = [name for name in answers if hasattr(torch.accelerator, name)]
    _replace(torch.accelerator, {name: answers[name] for name in shared})
    module.default_generators = (default_generator(kind),)
    # Checkpointing saves the generator only of a device that has started.
    module._initialized = True
    module.Event, module.Stream = Event, Stream
    if kind == "mps":
        module.device = contextlib.nullcontext
        _replace(torch.backends.mps, {"is_available": _is_available, "is_built": _is_available})
        _replace(module, {"_get_default_mps_generator": lambda: default_generator(kind)})
    if kind == "cuda":
        _replace(module.nvtx, _ignoring_arguments({"range_push range_pop mark": lambda: 0}))
