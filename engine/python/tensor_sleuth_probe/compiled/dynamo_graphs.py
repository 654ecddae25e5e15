"""Wraps each graph that `torch.compile` hands to a back end, whichever that is."""

import functools
import re
import sys
from collections.abc import Callable
from typing import Any

import torch

from ..import_hooks import after_import
from ..tracebacks import hide_probe_frames
from ..user_code import UserCode
from .backward import follow_backward, gradient_edges
from .captured_graph import CapturedGraph
from .clones import NoTwin, clone_arguments, tensors_in
from .steps import Graph, Steps, Twin

_MODULE = "torch._dynamo.output_graph"


def _is_internal(output: Any) -> bool:
    """`torch.export`, `torch.cond` and flex attention capture graphs for their own ends."""
    code = output.root_tx.f_code
    is_higher_order = "_higher_order_ops" in code.co_filename or "_hop_wrapper" in code.co_name
    return bool(output.export or is_higher_order)


def _as_step(
    compiled: Callable[..., Any], captured: CapturedGraph | str, name: str, steps: Steps
) -> Callable[..., Any]:
    graph = Graph(name, shows_ops=False)

    def call_as_step(*args: Any) -> Any:
        eager: list[Any] = []
        edges = {}

        def make_twin() -> Twin:
            if isinstance(captured, str):
                raise NoTwin(captured)
            cloned = clone_arguments(list(args))
            edges.update(gradient_edges(args, cloned))

            def run() -> Any:
                eager.extend(captured.run(cloned))
                return eager

            return Twin(run, list(zip(tensors_in(args), tensors_in(cloned), strict=True)))

        try:
            result = steps.run(graph, functools.partial(compiled, *args), args, make_twin)
        except BaseException as error:
            hide_probe_frames(error)
            raise
        with torch._C.DisableTorchFunction():
            steps.attempt(follow_backward, steps, name, result, eager, edges)
        return result

    # Saving a compiled function looks for attributes of the back end's result.
    if not isinstance(compiled, torch.nn.Module):
        vars(call_as_step).update(getattr(compiled, "__dict__", {}))
    return call_as_step


def record_dynamo_graphs(
    steps: Steps, user_code: UserCode, on_compile: Callable[[], object]
) -> None:
    def wrap() -> None:
        owner = sys.modules[_MODULE].OutputGraph
        compile_graph = owner.call_user_compiler

        def compile_as_step(output: Any, module: Any, *rest: Any, **options: Any) -> Any:
            if steps.attempt(_is_internal, output) is not False:
                return compile_graph(output, module, *rest, **options)
            on_compile()
            captured: CapturedGraph | str
            try:
                captured = CapturedGraph(module, user_code)
            except Exception as error:
                captured = str(error) if isinstance(error, NoTwin) else "its graph cannot be copied"
            compiled = compile_graph(output, module, *rest, **options)
            backend = re.sub(r"\W", "", getattr(output.compiler_fn, "__name__", "")) or "custom"
            return _as_step(compiled, captured, f"compiled.{backend}", steps)

        owner.call_user_compiler = compile_as_step

    after_import(_MODULE, lambda: steps.attempt(wrap))
