"""Runs one op between its `op` event and its `done` or `raised` event."""

import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import torch
from torch import Generator, Tensor

from ..event_log import EventLog
from ..tracebacks import message_of, place_of
from ..user_code import UserCode
from .arguments import format_argument
from .call import Call
from .device_faults import DeviceFaults
from .generators import Generators
from .names import Names
from .placement import placement_of
from .schema import OpFacts, facts_of
from .setting_changes import SettingChanges
from .sites import ThreadSites
from .stack import Stack
from .storages import Storages
from .values import Values

Result = TypeVar("Result")
GeneratorBefore = tuple[Generator, bytes] | None


def gather_tensors(items: Iterable[Any], found: list[Any], with_none: bool = False) -> list[Any]:
    for item in items:
        if isinstance(item, Tensor) or (with_none and item is None):
            found.append(item)
        elif isinstance(item, (list, tuple)):
            gather_tensors(item, found, with_none)
    return found


def _wait_for_devices(tensors: list[Tensor]) -> None:
    """A copy to the host that does not block has not arrived when the op returns."""
    for tensor in tensors:
        if tensor.is_cuda or tensor.is_xpu:
            getattr(torch, tensor.device.type).synchronize(tensor.device)
        elif tensor.is_mps:
            torch.mps.synchronize()


class Recorder:
    def __init__(
        self, log: EventLog, user_code: UserCode, storages: Storages, values: Values, names: Names
    ) -> None:
        self._log = log
        self._user_code = user_code
        self._storages = storages
        self._values = values
        self._names = names
        self._settings = SettingChanges(log)
        self.generators = Generators(log)
        self._faults = DeviceFaults(log)
        self._op_count = 0
        self._has_stopped = False

    def run(
        self, facts: OpFacts, args: Sequence[Any], kwargs: dict[str, Any], sites: ThreadSites
    ) -> Any:
        started = None if facts.is_ignored else self.attempt(self.start, facts, args, kwargs, sites)
        if started is None:
            return facts.call(*args, **kwargs)
        call, generator = started
        try:
            result = facts.call(*args, **kwargs)
        except BaseException as error:
            self.attempt(self.fail, call, error)
            raise
        self.attempt(self.finish, call, result, generator, sites)
        return result

    def end_script(self, variables: dict[str, Any], error: BaseException | None) -> None:
        """Records what has happened since the last op."""
        steps = traceback.walk_tb(error.__traceback__ if error else None)
        frames = [frame for frame, _ in steps if self._user_code[frame.f_code.co_filename]]
        with torch._C.DisableTorchFunction():
            self._names.name_variables(variables.copy().items(), with_gradients=True)
            self._names.name_all(frames[::-1])
        self._storages.log_freed()
        self._log.flush()

    @property
    def is_sound(self) -> bool:
        """Whether recording goes on, and no device has faulted."""
        return self._log.is_open and not self._has_stopped and not self._faults.has_struck

    def attempt(self, step: Callable[..., Result], *args: Any) -> Result | None:
        """Takes a step of recording. If it fails, recording stops and the script goes on."""
        if self._has_stopped or not self._log.is_open:
            return None
        try:
            with self._log.lock:
                return step(*args)
        except RecursionError:
            raise
        except Exception as error:
            if place_of(error, self._user_code)[0] is not None:
                # The script's own signal handler raised it.
                raise
            call = next((each for each in args if isinstance(each, Call)), None)
            if not self._faults.claims(error, call.index if call else None):
                self._stop(error)
            return None

    def _stop(self, error: Exception) -> None:
        self._has_stopped = True
        cause = f"{type(error).__name__}: {message_of(error)}"
        message = f"Recording stopped after {self._op_count} ops, and the script went on. {cause}"
        is_disk = isinstance(error, OSError)
        self._log.notice(message, "Free some disk space, or lower the budget." if is_disk else None)
        if not self._log.is_open:
            print(f"Tensor Sleuth: {message}", file=sys.stderr)

    def start(
        self, facts: OpFacts, args: Sequence[Any], kwargs: dict[str, Any], sites: ThreadSites
    ) -> tuple[Call, GeneratorBefore] | None:
        uses_cuda = torch.cuda._initialized and not self._faults.has_struck
        if uses_cuda and torch.cuda.is_current_stream_capturing():
            # Reading a tensor would abort the capture, and the graph will write unseen.
            if not self._storages.checks_all:
                self._log.notice("Ops inside a CUDA graph are not recorded.", None)
            self._storages.checks_all = True
            return None
        stack = Stack(self._user_code)
        if facts.is_higher_order:
            stack.leave_compiled_frames()
        if sites.is_litter(facts.name, stack):
            return None
        self._storages.log_freed()
        inputs = gather_tensors(args, [])
        if kwargs:
            gather_tensors(kwargs.values(), inputs)
        if uses_cuda:
            self._faults.wait_for(inputs)
        is_backward = torch._C._current_autograd_node() is not None
        if not is_backward:
            self._names.meet_model(stack.user_frames, stack.model)
        site, origin = sites.locate(self._op_count, stack, inputs, facts.may_write)
        call = Call(self._op_count, facts, site, inputs)
        ids: dict[int, int] = {}
        for tensor in inputs:
            if id(tensor) not in ids:
                ids[id(tensor)] = self._values.of_input(tensor, call)
        if facts.may_write:
            targets = {id(tensor): tensor for tensor in facts.targets(args, kwargs)}
            call.targets = [(tensor, ids[key]) for key, tensor in targets.items()]
        if facts.is_collective or (call.targets and self._writes_unseen(call)):
            self._storages.expose_all()
        generator = None
        if facts.may_draw:
            generator = self.generators.before(call, args, kwargs, sites.is_twin)

        self._settings.before_op(site)
        sites.casts.before_op(facts.name, stack.point, inputs)
        if is_backward:
            self._names.note_backward()
        else:
            self._names.before_op(stack.user_frames, site, stack.model)

        named = ""
        if kwargs:
            pairs = [f'"{name}":{format_argument(given, ids)}' for name, given in kwargs.items()]
            named = f',"kwargs":{{{",".join(pairs)}}}'
        is_tracked = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in inputs)
        tracked = ',"tracked":true' if is_tracked else ""
        self._log.add(
            f'{{"t":"op","index":{call.index},"name":{facts.quoted_name},"site":{call.site},'
            f'"args":{format_argument(args, ids)}{named}{tracked}{origin}{sites.role}}}\n'
        )
        self._op_count += 1
        self._log.flush()
        return call, generator

    def compare(self, site: int, pair: list[Tensor], passed: bool) -> None:
        """Records a comparison that is no op. It reads its tensors as `equal` does."""
        call = Call(self._op_count, facts_of(torch.ops.aten.equal.default), site, pair)
        with torch._C.DisableTorchFunction():
            actual, expected = (self._values.of_input(tensor, call) for tensor in pair)
        self._log.write("comparison", site=site, actual=actual, expected=expected, passed=passed)

    def observe(self, site: int, tensor: Tensor, how: str) -> None:
        self._log.write("observed", site=site, value=self.value_of(site, tensor), how=how)

    def value_of(self, site: int, tensor: Tensor) -> int:
        """For a tensor that no op is reading."""
        call = Call(self._op_count, facts_of(torch.ops.aten.equal.default), site, [tensor])
        with torch._C.DisableTorchFunction():
            return self._values.of_input(tensor, call)

    def _writes_unseen(self, call: Call) -> bool:
        """A tensor that cannot be read may share its memory with any that can."""
        return any(
            isinstance(placement_of(tensor), str) and not tensor.is_meta
            for tensor, _ in call.targets
        )

    def finish(
        self, call: Call, result: Any, generator: GeneratorBefore, sites: ThreadSites
    ) -> None:
        sites.casts.after_op(call.facts.name, call.index, call.inputs, result)
        self._faults.wait_for(call.inputs)
        if call.facts.may_not_block:
            _wait_for_devices(call.inputs)
        after: dict[int, int] = {}
        extras = self._record_writes(call, after) if call.targets else ""
        if isinstance(result, Tensor):
            outputs = str(after.get(id(result)) or self._values.of_result(result, call))
        else:
            returned = [] if result is None else gather_tensors((result,), [], with_none=True)
            outputs = ",".join(
                "null"
                if tensor is None
                else str(after.get(id(tensor)) or self._values.of_result(tensor, call))
                for tensor in returned
            )
            if isinstance(result, (int, float, complex)):
                extras += f',"scalar":{format_argument(result, {})}'
        if generator and (draw := self.generators.format_draw(*generator, sites.is_twin)):
            extras += f',"draw":{draw}'
        if call.has_new_non_finite:
            for placement in map(placement_of, call.inputs):
                if not isinstance(placement, str):
                    self._storages.restore_input(placement[0], call)
        self._log.add(f'{{"t":"done","op":{call.index},"outputs":[{outputs}]{extras}}}\n')
        self._log.flush()

    def _record_writes(self, call: Call, after: dict[int, int]) -> str:
        # All the writes come first, because several targets may share a storage.
        for tensor, _ in call.targets:
            placement = placement_of(tensor)
            if not isinstance(placement, str):
                self._storages.as_target(*placement, call)
        for tensor, _ in call.targets:
            after[id(tensor)] = self._values.of_result(tensor, call)
        return f',"writes":{[[before, after[id(tensor)]] for tensor, before in call.targets]}'

    def fail(self, call: Call, error: BaseException) -> None:
        for tensor, _ in call.targets:
            placement = placement_of(tensor)
            if not isinstance(placement, str):
                # The op may have got half way.
                self._storages.mark_stale(placement[0])
        self._faults.claims(error, call.index)
        kind = type(error).__name__
        self._log.write("raised", op=call.index, type=kind, message=message_of(error))
