"""Finds the user's line for an op."""

import json
import sys
import threading
from types import FrameType

import torch

from ..event_log import EventLog
from ..user_code import UserCode

Places = tuple[tuple[str, int], ...]

_MAX_PLACES = 16
#: How many of a thread's latest autograd nodes remember their forward line.
_REMEMBERED_NODES = 1 << 20
#: Nodes that accumulate a leaf's gradient have no forward op, and the highest number.
_NO_FORWARD_OP = 2**64 - 1

_current_node = torch._C._current_autograd_node
_next_node_number = getattr(torch.autograd, "_get_sequence_nr", lambda: 0)


class Sites:
    def __init__(self, log: EventLog, user_code: UserCode) -> None:
        self._log = log
        self._user_code = user_code
        self._ids: dict[Places, int] = {}

    def current(self) -> int:
        user_code = self._user_code
        found = []
        frame: FrameType | None = sys._getframe(2)
        while frame is not None:
            file = user_code[frame.f_code.co_filename]
            if file is not None:
                found.append((file, frame.f_lineno))
            frame = frame.f_back
        places = tuple(found[:_MAX_PLACES])
        site = self._ids.get(places)
        return self._define(places) if site is None else site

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
        self._log.add(json.dumps(event) + "\n")
        return site


class ThreadSites:
    """Gives a backward op the site of its forward op. Each thread numbers its own nodes."""

    def __init__(self, sites: Sites) -> None:
        self._sites = sites
        self._thread = threading.get_ident()
        self._node_sites: dict[int, int] = {}
        self._next_node: int = _next_node_number()
        self._last_site: int | None = None
        self._last_wrote = False

    def locate(self, inputs: list[torch.Tensor], writes: bool) -> int:
        node = _current_node()
        if node is None or self._sites.is_user_code_inside_backward():
            site = self._sites.current()
        else:
            site = self._forward_site(node._sequence_nr())
        if threading.get_ident() == self._thread:
            next_node = _next_node_number()
            if next_node != self._next_node:
                self._claim_nodes(next_node, site, inputs)
            self._last_wrote = writes
            if node is None or writes:
                self._last_site = site
        return site

    def _forward_site(self, node: int) -> int:
        site = None if node == _NO_FORWARD_OP else self._node_sites.get(node % _REMEMBERED_NODES)
        if site is None and threading.get_ident() != self._thread:
            # A device's autograd worker has none of the user's frames.
            site = self._last_site
        return self._sites.current() if site is None else site

    def _claim_nodes(self, next_node: int, site: int, inputs: list[torch.Tensor]) -> None:
        """An op's node is made just before it runs, but a write to a view makes more afterwards."""
        earlier = self._last_site if self._last_wrote and self._last_site is not None else site
        for node in range(self._next_node, next_node):
            self._node_sites[node % _REMEMBERED_NODES] = earlier
        if earlier != site and any(tensor.requires_grad for tensor in inputs):
            self._node_sites[(next_node - 1) % _REMEMBERED_NODES] = site
        self._next_node = next_node
