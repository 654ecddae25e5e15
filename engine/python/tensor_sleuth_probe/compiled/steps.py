"""Records one compiled call, and then runs its twin."""

import contextlib
import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..event_log import EventLog
from ..recording.call import Call
from ..recording.mode import RecordingMode
from ..recording.recorder import Recorder
from ..recording.schema import OpFacts
from ..recording.sites import ThreadSites
from ..recording.values import Values
from ..tracebacks import message_of
from .clones import NoTwin, tensors_in
from .isolation import AmbientState, Fence, isolated

#: TorchScript optimises again after a few calls. Later, the 16th, 32nd and so on get a twin.
_FIRST_CALLS = 8


class Twin(NamedTuple):
    run: Callable[[], Any]
    #: The tensors that it may write to, each after the script's tensor that it copies.
    clones: list[tuple[Tensor, Tensor]]


class Graph(OpFacts):
    """Stands for a compiled graph where the recorder expects an op."""

    def __init__(self, name: str, shows_ops: bool) -> None:
        # The facts of an op with no schema.
        super().__init__(torch.ops.higher_order.cond)
        self.name, self.quoted_name = name, json.dumps(name)
        #: Whether the ops that it dispatches are recorded too, with their own draws and writes.
        self.shows_ops = shows_ops
        self.may_draw = not shows_ops
        self._calls = 0

    def is_twin_due(self) -> bool:
        self._calls += 1
        return self._calls <= _FIRST_CALLS or self._calls.bit_count() == 1


def _sites_if_alone() -> ThreadSites | None:
    """None inside another step, and under a tracer, transform or mode that would see a twin."""
    if torch._C._len_torch_dispatch_stack() != 1 or torch._C._get_tracing_state():
        return None
    mode = torch._C._get_dispatch_stack_at(0)
    if not isinstance(mode, RecordingMode) or torch._C._are_functorch_transforms_active():
        return None
    return None if mode.sites.role else mode.sites


@contextlib.contextmanager
def _role(sites: ThreadSites, field: str, call: Call) -> Iterator[None]:
    sites.role = f',"{field}":{call.index}'
    try:
        yield
    finally:
        sites.role = ""


@contextlib.contextmanager
def _unrecorded() -> Iterator[None]:
    mode = torch._C._pop_torch_dispatch_stack(None)
    try:
        yield
    finally:
        torch._C._push_on_torch_dispatch_stack(mode)


def _write_count(tensor: Tensor) -> int:
    return 0 if tensor.is_inference() else tensor._version


def _why_not(error: Exception) -> str:
    if isinstance(error, NoTwin):
        return str(error)
    last_line = message_of(error).strip().rpartition("\n")[2]
    return f"the eager run failed with {type(error).__name__}: {last_line}"


def _pair_up(compiled: Any, eager: Any) -> list[tuple[Tensor, Tensor]]:
    if isinstance(compiled, dict) and isinstance(eager, dict):
        return _pair_up(list(compiled.values()), [eager.get(key) for key in compiled])
    if isinstance(compiled, (list, tuple)) and isinstance(eager, (list, tuple)):
        if len(compiled) != len(eager):
            raise NoTwin("the eager run gave another number of results")
        return [pair for both in zip(compiled, eager, strict=True) for pair in _pair_up(*both)]
    return [(compiled, eager)] if isinstance(compiled, Tensor) and isinstance(eager, Tensor) else []


class Steps:
    def __init__(self, log: EventLog, recorder: Recorder, values: Values) -> None:
        self._log = log
        self._recorder = recorder
        self._values = values

    def run(
        self, graph: Graph, compiled: Callable[[], Any], given: Any, make_twin: Callable[[], Twin]
    ) -> Any:
        """`make_twin` is called before `compiled`, while the arguments are as they were given."""
        recorder, sites = self._recorder, _sites_if_alone()
        inputs = list(tensors_in(given))
        if sites is None:
            return compiled()
        with torch._C.DisableTorchFunction(), _unrecorded():
            started = recorder.attempt(recorder.start, graph, inputs, {}, sites)
            counts = [_write_count(tensor) for tensor in inputs]
        if started is None:
            return compiled()
        call, generator = started
        before = recorder.attempt(self._values_of, inputs, call) or []
        prepared = self._prepare(graph, make_twin)
        try:
            with _role(sites, "within", call) if graph.shows_ops else _unrecorded():
                result = compiled()
        except BaseException as error:
            with torch._C.DisableTorchFunction(), _unrecorded():
                recorder.attempt(recorder.fail, call, error)
            raise
        with torch._C.DisableTorchFunction(), _unrecorded():
            changed = [i for i, tensor in enumerate(inputs) if _write_count(tensor) != counts[i]]
            if before and not graph.shows_ops:
                call.targets = list(
                    {id(inputs[i]): (inputs[i], before[i]) for i in changed}.values()
                )
                # The autograd nodes that it made belong to this line, not to the next op's.
                sites.claim_nodes_for_last_op()
            recorder.attempt(recorder.finish, call, list(tensors_in(result)), generator, sites)
        if isinstance(prepared, str):
            self._log.write("twin", op=call.index, pairs=[], skipped=prepared)
        elif recorder.is_sound:
            self._run_twin(call, sites, result, *prepared, {id(inputs[i]) for i in changed})
        return result

    def attempt(self, action: Callable[..., Any], *args: Any) -> Any:
        """For what leans on PyTorch's private parts: a failure loses only that feature."""
        try:
            return action(*args)
        except Exception as error:
            message = f"Some compiled calls are not compared with an eager run: {error!r}"
            self._log.notice(message, None)
            return None

    def _values_of(self, tensors: list[Tensor], call: Call) -> list[int]:
        with torch._C.DisableTorchFunction(), _unrecorded():
            return [self._values.of_input(tensor, call) for tensor in tensors]

    def _prepare(self, graph: Graph, make: Callable[[], Twin]) -> tuple[Twin, AmbientState] | str:
        if not graph.is_twin_due():
            return "later calls of a graph are only sampled"
        try:
            with torch._C.DisableTorchFunction(), _unrecorded():
                return make(), AmbientState()
        except Exception as error:
            return _why_not(error)

    def _run_twin(
        self,
        call: Call,
        sites: ThreadSites,
        result: Any,
        twin: Twin,
        before: AmbientState,
        changed: set[int],
    ) -> None:
        self._log.write("twinStarted", op=call.index)
        fence = Fence([clone for _, clone in twin.clones])
        try:
            with _role(sites, "twinOf", call), isolated(before, fence):
                pairs = _pair_up(result, twin.run())
        except Exception as error:
            skipped = _why_not(fence.refusal or error)
            self._log.write("twin", op=call.index, pairs=[], skipped=skipped)
            return
        pairs += [
            (own, clone)
            for own, clone in twin.clones
            if id(own) in changed or fence.saw_write_to(clone)
        ]
        distinct = {id(own): [own, eager] for own, eager in pairs}.values()
        values = [self._recorder.attempt(self._values_of, pair, call) for pair in distinct]
        self._log.write("twin", op=call.index, pairs=[] if None in values else values)
