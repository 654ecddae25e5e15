"""Runs each op of the stand-in with the CPU's kernel, under an accelerator's rules."""

import functools
import re
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..recording.schema import facts_of
from ..tracebacks import hide_probe_frames
from .generator import as_stand_in_generator, default_generator
from .state import stand_in
from .tensors import CPU_KEYS, SPARE_DEVICE, device_twin, host_twin, is_on_stand_in, point_at

Kernel = Callable[..., Any]

_C: Any = torch._C
_HOST = torch.device("cpu")
#: Their generic kernels expect more of a back end than the CPU's other kernels give.
_RUN_WHOLE = (
    "_convolution _to_copy convolution convolution_backward copy_ native_group_norm "
    "native_layer_norm"
).split()
_COPIES = {"copy_", "_to_copy"}
#: These take indices or lengths from the CPU, once their first argument is on the device.
_TAKE_HOST_INDICES = set("_ctc_loss _ctc_loss_backward _index_put_impl_ index index_put_".split())
#: The ops that all other factories are built on.
_ALLOCATORS = ("empty.memory_format", "empty_strided", "tril_indices", "triu_indices")
_LACKS_DTYPE = re.compile(r"not implemented for '(Half|BFloat16|ComplexHalf|Float8\w+)'")
#: Registrations last as long as this does.
_library: Any = torch.library.Library("aten", "IMPL")


def map_nested(change: Callable[[Any], Any], item: Any) -> Any:
    if type(item) in (list, tuple):
        return type(item)(map_nested(change, each) for each in item)
    if type(item) is dict:
        return {name: map_nested(change, each) for name, each in item.items()}
    return change(item)


@functools.cache
def op_named(name: str) -> Any:
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")


def register(name: str, key: str, kernel: Kernel) -> None:
    def with_frames_hidden(*args: Any, **kwargs: Any) -> Any:
        try:
            with _C.DisableTorchFunction():
                return kernel(*args, **kwargs)
        except BaseException as error:
            hide_probe_frames(error)
            raise

    # `Library.impl` inspects the stack, which is too slow for some 1,500 ops.
    _library.m.impl(f"aten::{name}", key, with_frames_hidden, False)


def require_first_device(device: torch.device) -> None:
    if device.index:
        error = RuntimeError(f"invalid device ordinal: {device}")
        raise stand_in.limit(error, f"is one device, so there is no {device}")


def _check_devices(op: Any, args: Any, kwargs: dict[str, Any]) -> None:
    name = op._opname
    if name in _COPIES or (name in _TAKE_HOST_INDICES and is_on_stand_in(args[0])):
        return
    strangers: list[Tensor] = []

    def look_at(item: object) -> None:
        if isinstance(item, Tensor) and not is_on_stand_in(item):
            strangers.append(item)

    map_nested(look_at, (args, kwargs))
    # A single number may come from the CPU, but may not be written there.
    for tensor in strangers:
        if tensor.dim() or any(tensor is each for each in facts_of(op).targets(args, kwargs)):
            raise RuntimeError(
                "Expected all tensors to be on the same device, but found at least two devices, "
                f"{SPARE_DEVICE} and {tensor.device}!"
            )


def _draw(op: Any, kernel: Kernel, args: list[Any], kwargs: dict[str, Any]) -> Any:
    given = facts_of(op).argument("generator", args, kwargs)
    generator = as_stand_in_generator(given) if given else default_generator(SPARE_DEVICE.type)
    if generator is None:
        raise RuntimeError(
            f"Expected a '{SPARE_DEVICE.type}' device type for generator but found 'cpu'"
        )
    names = [parameter.name for parameter in op._schema.arguments]
    with generator.draw() as source:
        if "generator" in names[: len(args)]:
            args[names.index("generator")] = source
            return kernel(*args, **kwargs)
        if "generator" in names or kernel is not facts_of(op).call:
            return kernel(*args, **{**kwargs, "generator": source})
        # This op can draw only from the CPU's default generator, so that lends it the stream.
        saved = torch.default_generator.get_state()
        torch.default_generator.set_state(source.get_state())
        try:
            return kernel(*args, **kwargs)
        finally:
            source.set_state(torch.default_generator.get_state())
            torch.default_generator.set_state(saved)


class _Twins:
    """The CPU's side of one call."""

    def __init__(self) -> None:
        self._pairs: dict[int, tuple[Tensor, Tensor, int]] = {}

    def to_host(self, item: Any) -> Any:
        if isinstance(item, torch.device):
            return _HOST if item.type == SPARE_DEVICE.type else item
        if not isinstance(item, Tensor):
            return item
        host = host_twin(item) if is_on_stand_in(item) else item
        self._pairs[id(host)] = (item, host, _C.TensorBase.data_ptr(host))
        return host

    def follow_resizes(self) -> None:
        for tensor, host, address in self._pairs.values():
            now = (_C.TensorBase.data_ptr(host), host.shape, host.stride())
            if now != (address, tensor.shape, tensor.stride()) and tensor is not host:
                point_at(tensor, host)

    def to_device(self, item: Any) -> Any:
        if id(item) in self._pairs:
            return self._pairs[id(item)][0]
        if not isinstance(item, Tensor):
            return item
        if item.layout is not torch.strided or item.is_nested or item.is_quantized:
            raise NotImplementedError("it has no sparse, nested or quantized tensors")
        return device_twin(item)


def _as_our_step(op: Any, step: Callable[..., Any], *args: Any) -> Any:
    try:
        return step(*args)
    except Exception as error:
        stand_in.limit(error, f"failed in {op}: {error}")
        raise


def run_on_host(name: str, substitute: Kernel | None, /, *args: Any, **kwargs: Any) -> Any:
    op = op_named(name)
    kernel = substitute or facts_of(op).call
    device = kwargs.get("device") or SPARE_DEVICE
    require_first_device(device)
    if "non_blocking" in kwargs:
        # It would ask for pinned memory.
        kwargs["non_blocking"] = False
    with _C._DisableTorchDispatch(), _C._AutoDispatchBelowADInplaceOrView():
        _check_devices(op, args, kwargs)
        twins = _Twins()
        restored = list(facts_of(op).with_tensors_restored(args))
        operands, options = _as_our_step(op, map_nested, twins.to_host, (restored, kwargs))
        try:
            # The CPU's autocast is not this device's.
            with _C._DisableAutocast():
                if facts_of(op).may_draw:
                    result = _draw(op, kernel, operands, options)
                else:
                    result = kernel(*operands, **options)
        except RuntimeError as error:
            if lacking := _LACKS_DTYPE.search(str(error)):
                stand_in.limit(error, f"has no {lacking[1]} kernel for {op}")
            raise
        _as_our_step(op, twins.follow_resizes)
        if device.type != SPARE_DEVICE.type:
            return result
        return _as_our_step(op, map_nested, twins.to_device, result)


def _run(name: str, /, *args: Any, **kwargs: Any) -> Any:
    op = op_named(name)
    if op.is_view or name.startswith("set_.source") or name == "is_set_to":
        # These touch no bytes, so the CPU's kernel can take the tensors as they are.
        return op.redispatch(CPU_KEYS, *args, **kwargs)
    return run_on_host(name, None, *args, **kwargs)


def redirect_factories(kind: str, prepare: Callable[[], object] = lambda: None) -> None:
    """Makes what is allocated on the absent device land on the stand-in."""

    def allocate(name: str, /, *args: Any, **kwargs: Any) -> Any:
        prepare()
        return _run(name, *args, **kwargs)

    with warnings.catch_warnings():
        # A build for that device has kernels of its own, and warns when they are replaced.
        warnings.simplefilter("ignore")
        for name in _ALLOCATORS:
            register(name, kind.upper(), functools.partial(allocate, name))


def register_kernels(except_for: set[str]) -> None:
    for qualified in _C._dispatch_get_all_op_names():
        namespace, _, name = qualified.partition("::")
        if namespace != "aten" or name in except_for:
            continue
        if name in _RUN_WHOLE or _C._dispatch_has_kernel_for_dispatch_key(qualified, "CPU"):
            register(name, "PrivateUse1", functools.partial(_run, name))
