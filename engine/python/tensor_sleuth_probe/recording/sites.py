"""Finds the user's line, the module and the library frame of an op."""

import json
import sys
import threading
from collections.abc import Sequence
from types import FrameType
from typing import NamedTuple

import torch

from ..event_log import EventLog
from ..user_code import UserCode
from .autocast import AutocastCasts
from .modules import Modules
from .stack import CallPoint, Stack

Places = tuple[tuple[str, int], ...]

_MAX_PLACES = 16
#: How many of a thread's latest autograd nodes remember their forward line.
_REMEMBERED_NODES = 1 << 20
#: Nodes that accumulate a leaf's gradient have no forward op, and the highest number.
_NO_FORWARD_OP = 2**64 - 1

_current_node = torch._C._current_autograd_node
_next_node_number = getattr(torch.autograd, "_get_sequence_nr", lambda: 0)


class Origin(NamedTuple):
    """Where an op ran. A backward op takes over that of its forward op."""

    site: int
    #: The `scope` field of its event, or nothing.
    scope: str
    op: int


class Sites:
    def __init__(self, log: EventLog, user_code: UserCode, modules: Modules) -> None:
        self.log = log
        self._user_code = user_code
        self._modules = modules
        self._ids: dict[Places, int] = {}
        self._scopes: dict[object, str] = {(None, None): ""}

    def site_of(self, stack: Stack) -> int:
        return self.site_at(stack.places)

    def site_at(self, stack: Sequence[tuple[str, int]]) -> int:
        places = tuple(stack[:_MAX_PLACES])
        site = self._ids.get(places)
        return self._define(places) if site is None else site

    def scope_of(self, stack: Stack) -> str:
        module = None
        if stack.module is not None and stack.model is not None:
            module = (self._modules.path_of(stack.module, stack.model), type(stack.module).__name__)
        key = (module, stack.library)
        if key not in self._scopes:
            event: dict[str, object] = {"t": "scope", "id": len(self._scopes)}
            if module:
                event["module"] = dict(zip(("path", "class"), module, strict=True))
            if stack.library:
                fields = ("file", "line", "function")
                event["library"] = dict(zip(fields, stack.library, strict=True))
            self.log.add(json.dumps(event) + "\n")
            self._scopes[key] = f',"scope":{event["id"]}'
        return self._scopes[key]

    def is_user_code_inside_backward(self) -> bool:
        """True in the user's hook, custom backward or checkpointed function."""
        frame: FrameType | None = sys._getframe(2)
        while frame is not None and frame.f_code.co_name != "_engine_run_backward":
            if self._user_code[frame.f_code.co_filename] is not None:
                return True
            frame = frame.f_back
        return False

    def _define(self, places: Places) -> int:
        site = self._ids[places] = len(self._ids)
        event: dict[str, object] = {"t": "site", "id": site, "file": None, "line": None}
        described = [{"file": file, "line": line} for file, line in places]
        if described:
            event.update(described[0])
        if described[1:]:
            event["callers"] = described[1:]
        self.log.add(json.dumps(event) + "\n")
        return site


class ThreadSites:
    """Gives a backward op the origin of its forward op. Each thread numbers its own nodes."""

    def __init__(self, sites: Sites) -> None:
        self.casts = AutocastCasts(sites.log)
        #: The event field that makes an op part of a compiled call or of its twin, if it is.
        self.role = ""
        self._sites = sites
        self._thread = threading.get_ident()
        self._node_origins: dict[int, Origin] = {}
        self._next_node: int = _next_node_number()
        self._last: Origin | None = None
        self._last_wrote = False
        self._last_point: CallPoint | None = None

    @property
    def is_twin(self) -> bool:
        return "twinOf" in self.role

    def is_litter(self, name: str, stack: Stack) -> bool:
        """True for the steps of `assert_close`, and as autograd saves or unpacks a tensor."""
        if stack.is_comparison:
            return True
        if name != "aten.detach.default":
            self._last_point = stack.point
            return False
        if _current_node() is not None and not self._sites.is_user_code_inside_backward():
            return True
        # The user's own `detach` is a call by itself.
        return stack.point == self._last_point

    def locate(
        self, index: int, stack: Stack, inputs: list[torch.Tensor], writes: bool
    ) -> tuple[int, str]:
        """The op's site, and the further fields of its event."""
        node = _current_node()
        is_own_thread = threading.get_ident() == self._thread
        origin, backward = None, ""
        if node is not None:
            number = node._sequence_nr()
            forward = None
            if number != _NO_FORWARD_OP:
                forward = self._node_origins.get(number % _REMEMBERED_NODES)
            op = forward.op if forward else "null"
            backward = f',"backward":{{"node":{json.dumps(node.name())},"forward":{op}}}'
            if not self._sites.is_user_code_inside_backward():
                # A device's autograd worker has none of the user's frames.
                origin = forward or (None if is_own_thread else self._last)
        if origin is None:
            origin = Origin(self._sites.site_of(stack), self._sites.scope_of(stack), index)
        if is_own_thread:
            next_node = _next_node_number()
            if next_node != self._next_node:
                self._claim_nodes(next_node, origin._replace(op=index), inputs)
            self._last_wrote = writes
            if node is None or writes:
                self._last = origin
        return origin.site, origin.scope + backward

    def claim_nodes_for_last_op(self) -> None:
        """A compiled call makes its autograd nodes after it has started."""
        if self._last is not None and threading.get_ident() == self._thread:
            self._last_wrote = False
            self._claim_nodes(_next_node_number(), self._last, [])

    def _claim_nodes(self, next_node: int, origin: Origin, inputs: list[torch.Tensor]) -> None:
        """An op's node is made just before it runs, but a write to a view makes more afterwards."""
        earlier = self._last if self._last_wrote and self._last is not None else origin
        for node in range(self._next_node, next_node):
            self._node_origins[node % _REMEMBERED_NODES] = earlier
        if earlier is not origin and any(tensor.requires_grad for tensor in inputs):
            self._node_origins[(next_node - 1) % _REMEMBERED_NODES] = origin
        self._next_node = next_node
