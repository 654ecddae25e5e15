"""A scripted or traced call's twin is its graph as written, before any optimisation."""

import functools
import weakref
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..recording.dynamo import hidden_from_dynamo
from ..tracebacks import hide_probe_frames
from .clones import NoTwin, clone_arguments, tensors_in
from .isolation import PLAIN_NAMESPACES
from .steps import Graph, Steps, Twin

_jit: Any = torch._C
_SIDE_EFFECTS = {
    "prim::Print": "it prints",
    "prim::SetAttr": "it writes to an attribute",
    "prim::PythonOp": "it calls Python",
    "prim::CallMethod": "it calls a method that cannot be inspected",
    "prim::CallFunction": "it calls a function that cannot be inspected",
    "prim::fork": "it starts a task",
    "prim::awaitable": "it starts a task",
    "aten::save": "it writes a file",
    "aten::backward": "it accumulates gradients",
    "aten::manual_seed": "it seeds a generator",
}


def _nodes_in(block: Any) -> Iterator[Any]:
    for node in block.nodes():
        yield node
        for inner in node.blocks():
            yield from _nodes_in(inner)


def _unoptimised(scripted: Any) -> Any:
    """A function of its own, so that the script's keeps its count of calls and its profile."""
    graph = scripted.inlined_graph.copy()
    for node in _nodes_in(graph):
        kind = node.kind()
        if kind in _SIDE_EFFECTS:
            raise NoTwin(_SIDE_EFFECTS[kind])
        if kind.partition("::")[0] not in PLAIN_NAMESPACES:
            raise NoTwin(f"{kind} may have side effects")
        if kind == "aten::warn":
            node.destroy()
    return _jit._create_function_from_graph(scripted.name, graph)


def _state_of(module: Any) -> list[Tensor]:
    found = [tensor for _, tensor in _jit.ParameterDict(module).items()]
    found += [tensor for _, tensor in _jit.BufferDict(module).items()]
    for _, child in _jit.ModuleDict(module).items():
        found += _state_of(child)
    return list(tensors_in(found))


def _make_twin(scripted: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Twin:
    function = _unoptimised(scripted)
    is_method = isinstance(scripted, torch._C.ScriptMethod)
    rest = scripted.schema.arguments[is_method + len(args) :]
    given = [*args, *(kwargs.get(each.name, each.default_value) for each in rest)]
    cloned = clone_arguments(given)
    clones = list(zip(tensors_in(given), tensors_in(cloned), strict=True))
    if is_method:
        owner = scripted.owner.__deepcopy__({})
        cloned.insert(0, owner)
        clones += zip(_state_of(scripted.owner), _state_of(owner), strict=True)

    def run() -> Any:
        was_optimising = _jit._get_graph_executor_optimize()
        _jit._set_graph_executor_optimize(False)
        try:
            return function(*cloned)
        finally:
            _jit._set_graph_executor_optimize(was_optimising)

    return Twin(run, clones)


def record_torchscript(steps: Steps) -> None:
    graphs: weakref.WeakKeyDictionary[Any, Graph] = weakref.WeakKeyDictionary()

    def wrap(kind: Any) -> None:
        call = kind.__call__

        @functools.wraps(call)
        @hidden_from_dynamo
        def call_as_step(scripted: Any, /, *args: Any, **kwargs: Any) -> Any:
            try:
                if scripted not in graphs:
                    graphs[scripted] = Graph(f"torchscript.{scripted.name}", shows_ops=True)
                compiled = functools.partial(call, scripted, *args, **kwargs)
                make_twin = functools.partial(_make_twin, scripted, args, kwargs)
                return steps.run(graphs[scripted], compiled, (args, kwargs), make_twin)
            except BaseException as error:
                hide_probe_frames(error)
                raise

        kind.__call__ = call_as_step

    wrap(_jit.ScriptFunction)
    wrap(_jit.ScriptMethod)
