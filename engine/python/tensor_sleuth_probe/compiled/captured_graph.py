"""Runs a graph that `torch.compile` captured, eagerly, at the lines of the user's function."""

import copy
import re
from collections.abc import Callable
from types import FunctionType
from typing import Any

import torch.fx
from torch._ops import HigherOrderOperator, OpOverload, OpOverloadPacket

from ..user_code import UserCode
from .clones import NoTwin
from .isolation import PLAIN_NAMESPACES

_FRAME = re.compile(r'^\s*File "(.+)", line (\d+)', re.MULTILINE)
_PLAIN_MODULES = re.compile(r"(_?operator|math|builtins|torch(?!\.(_dynamo|distributed)))(\.|$)")
#: These do nothing but run their subgraphs.
_PLAIN_HIGHER_ORDER = re.compile(
    r"cond|while_loop|map_impl|(associative_)?scan|flex_attention|invoke_subgraph"
    r"|autograd_function_apply|tag_activation_checkpoint|wrap(_with_\w+)?"
)


def _is_plain(node: torch.fx.Node, module: torch.fx.GraphModule) -> bool:
    target = node.target
    if node.op == "call_module":
        return isinstance(module.get_submodule(str(target)), torch.fx.GraphModule)
    if node.op != "call_function":
        return node.op != "call_method" or target != "backward"
    if isinstance(target, HigherOrderOperator):
        return bool(_PLAIN_HIGHER_ORDER.fullmatch(target.name()))
    if isinstance(target, (OpOverload, OpOverloadPacket)):
        return str(target).partition(".")[0] in PLAIN_NAMESPACES and "._print" not in str(target)
    owner = getattr(target, "__objclass__", target)
    return target is not print and bool(_PLAIN_MODULES.match(str(owner.__module__)))


def _refuse_side_effects(root: torch.fx.GraphModule) -> None:
    for module in root.modules():
        if isinstance(module, torch.fx.GraphModule):
            for node in module.graph.nodes:
                if not _is_plain(node, module):
                    name = getattr(node.target, "__name__", node.target)
                    raise NoTwin(f"its call of {name} may have side effects")


def _frame_at(file: str, line: int) -> Callable[..., Any]:
    """Calls its first argument with the rest, from a frame that stands at this place."""
    code = (lambda call, *rest: call(*rest)).__code__
    return FunctionType(code.replace(co_filename=file, co_firstlineno=line), {})


class _Interpreter(torch.fx.Interpreter):
    frames: dict[torch.fx.Node, list[Callable[..., Any]]]

    def run_node(self, n: torch.fx.Node) -> Any:
        outermost, *inner = [*self.frames[n], super().run_node]
        return outermost(*inner, n)


class CapturedGraph:
    """Make it before the back end runs, which may rewrite the graph in place."""

    def __init__(self, module: torch.fx.GraphModule, user_code: UserCode) -> None:
        _refuse_side_effects(module)
        self._module = module
        self._graph = copy.deepcopy(module.graph)
        self._frames = {
            node: [
                _frame_at(file, int(line))
                for file, line in _FRAME.findall(node.stack_trace or "")
                if user_code[file] is not None
            ]
            for node in self._graph.nodes
        }

    def run(self, arguments: list[Any]) -> Any:
        interpreter = _Interpreter(self._module, graph=self._graph)
        interpreter.frames = self._frames
        interpreter.extra_traceback = False
        return interpreter.run(*arguments)
