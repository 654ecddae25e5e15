"""A compiled graph's backward pass is a step too. Its twin is the forward twin's backward pass."""

import functools
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.graph import GradientEdge, get_gradient_edge

from ..recording.dynamo import hidden_from_dynamo
from ..tracebacks import hide_probe_frames
from .clones import NoTwin, clone_arguments, tensors_in
from .steps import Graph, Steps, Twin

_KEPT_AS = "_tensor_sleuth_twin"


class _ForwardTwin(NamedTuple):
    #: The twin's results, by the position of their gradient among the node's arguments.
    outputs: dict[int, Tensor]
    #: The twin's inputs, by the position of their gradient among the node's results.
    inputs: dict[int, GradientEdge]


def gradient_edges(given: Any, cloned: Any) -> dict[tuple[Any, int], GradientEdge]:
    """Maps each argument's edge to its clone's. Take them before either is written to."""
    pairs = zip(tensors_in(given), tensors_in(cloned), strict=True)
    return {
        get_gradient_edge(own)[:2]: get_gradient_edge(clone)
        for own, clone in pairs
        if own.requires_grad and torch.is_grad_enabled()
    }


def _make_twin(node: Any, given: Any) -> Twin:
    forward: _ForwardTwin | None = vars(node).pop(_KEPT_AS, None)
    if forward is None:
        raise NoTwin("its forward call has no twin to go back through")
    # Newer releases pass one list, which the call empties.
    gradients = given[0] if len(given) == 1 and isinstance(given[0], list) else given
    positions = [i for i, gradient in enumerate(gradients) if gradient is not None]
    cloned = clone_arguments([gradients[i] for i in positions])
    if any(gradients[i].requires_grad for i in positions):
        raise NoTwin("its gradients have gradients")
    for i in positions:
        if i not in forward.outputs:
            raise NoTwin("its forward call returns a view or writes to an argument")
    count = len(node.needs_input_grad)

    def run() -> Any:
        outputs = [forward.outputs[i] for i in positions]
        edges: Any = list(forward.inputs.values())
        found = torch.autograd.grad(outputs, edges, cloned, allow_unused=True)
        by_position = dict(zip(forward.inputs, found, strict=True))
        return [by_position.get(i) for i in range(count)]

    return Twin(run, [])


def _wrap_backward(function: Any, steps: Steps, name: str) -> None:
    backward = function.backward
    graph = Graph(f"{name}.backward", shows_ops=False)

    @hidden_from_dynamo
    def backward_as_step(node: Any, *given: Any) -> Any:
        try:
            compiled = functools.partial(backward, node, *given)
            return steps.run(graph, compiled, given, functools.partial(_make_twin, node, given))
        except BaseException as error:
            hide_probe_frames(error)
            raise

    function.backward = staticmethod(backward_as_step)
    setattr(function, _KEPT_AS, None)


def _compiled_node(tensor: Tensor) -> Any:
    node: Any = tensor.grad_fn
    return node if hasattr(getattr(node, "_forward_cls", None), "_aot_id") else None


def follow_backward(
    steps: Steps, name: str, result: Any, eager: Any, edges: dict[tuple[Any, int], GradientEdge]
) -> None:
    """`eager` is the twin's result, or None. The twin's graph lives as long as the compiled one."""
    outputs = list(tensors_in(result))
    # A result may be an argument that an earlier graph computed.
    nodes = [
        _compiled_node(each) for each in outputs if (each.grad_fn, each.output_nr) not in edges
    ]
    node = max(filter(None, nodes), key=lambda each: each._sequence_nr(), default=None)
    if node is None:
        return
    if _KEPT_AS not in vars(node._forward_cls):
        _wrap_backward(node._forward_cls, steps, name)
    wanted = [i for i, is_needed in enumerate(node.needs_input_grad) if is_needed]
    sources = [edges.get(edge) for edge in node.next_functions if edge[0] is not None]
    twins = list(tensors_in(eager))
    if len(twins) == len(outputs) and len(wanted) == len(sources) and all(sources):
        pairs = zip(outputs, twins, strict=True)
        vars(node)[_KEPT_AS] = _ForwardTwin(
            {own.output_nr: twin for own, twin in pairs if own.grad_fn is node},
            {i: edge for i, edge in zip(wanted, sources, strict=True) if edge},
        )
