"""Records the tensors of the call that ended the script, since many checks raise before any op."""

import ast
import dis
import inspect
import itertools
import linecache
from collections.abc import Iterable, Iterator
from types import FrameType, TracebackType
from typing import Any, NamedTuple

from torch import Tensor
from torch.nn import Module

from ..user_code import PROBE_FOLDER, UserCode
from .recorder import Recorder
from .sites import Sites

_MOST_TENSORS = 16
_TENSOR_ERRORS = (RuntimeError, ValueError, TypeError, IndexError, AssertionError)
_OPERATORS: dict[type, str] = {ast.MatMult: "matmul", ast.Mult: "mul"}

Named = list[tuple[str, Any]]


class FailedCall(NamedTuple):
    function: str
    arguments: Named


def _is(held: object, kind: type) -> bool:
    # `isinstance` would read `__class__`, which runs a lazy proxy's code.
    return issubclass(type(held), kind)


def _tensors_in(named: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Tensor]]:
    for name, held in named:
        if _is(held, Tensor):
            yield name, held
        elif type(held) in (list, tuple):
            yield from _tensors_in((f"{name}[{i}]", item) for i, item in enumerate(held))


def _module_of(frame: FrameType) -> Module | None:
    held: Any = frame.f_locals.get("self")
    return held if _is(held, Module) else None


def _library_call(frames: list[FrameType]) -> FailedCall | None:
    """The innermost layer that was running, or else the function that the user's line called."""
    layers = [each for each in frames if each.f_code.co_name == "forward"]
    for frame in [*reversed(layers), *frames]:
        code, variables = frame.f_code, frame.f_locals
        count = code.co_argcount + code.co_kwonlyargcount
        count += bool(code.co_flags & inspect.CO_VARARGS)
        arguments = [(name, variables.get(name)) for name in code.co_varnames[:count]]
        if not any(_tensors_in(arguments)):
            continue
        layer = _module_of(frame)
        if layer is None:
            return FailedCall(code.co_name, arguments)
        weights = list(vars(layer)["_parameters"].items())[:1]
        return FailedCall(type(layer).__name__, arguments + weights)
    return None


def _look_up(node: ast.expr, frame: FrameType) -> Any:
    """What a variable or an attribute holds. None for anything that would have to be run."""
    if isinstance(node, ast.Name):
        return frame.f_locals.get(node.id, frame.f_globals.get(node.id))
    if isinstance(node, (ast.List, ast.Tuple)):
        return [_look_up(item, frame) for item in node.elts]
    if not isinstance(node, ast.Attribute):
        return None
    owner = _look_up(node.value, frame)
    for table in ("_parameters", "_buffers", "_modules") if _is(owner, Module) else ():
        if node.attr in vars(owner).get(table, {}):
            return vars(owner)[table][node.attr]
    return inspect.getattr_static(owner, node.attr, None)


def _failed_node(step: TracebackType) -> ast.AST | None:
    code = step.tb_frame.f_code
    if dis.opname[code.co_code[step.tb_lasti]] in ("RAISE_VARARGS", "RERAISE"):
        return None
    nodes = [
        node
        for node in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename))))
        if isinstance(node, (ast.Call, ast.BinOp, ast.AugAssign, ast.Subscript))
    ]
    if not hasattr(code, "co_positions"):
        # Before Python 3.11 only the line is known, so take its outermost operation.
        return next((node for node in nodes if node.lineno == step.tb_lineno), None)
    position = next(itertools.islice(code.co_positions(), step.tb_lasti // 2, None))
    line, end_line, column, end_column = position
    ending = [n for n in nodes if (n.end_lineno, n.end_col_offset) == (end_line, end_column)]
    exact = [node for node in ending if (node.lineno, node.col_offset) == (line, column)]
    # A method call that is spread over several lines is placed at the method's name.
    return next(iter(exact or ending[-1:]), None)


def _operator_name(operator: ast.operator) -> str:
    return _OPERATORS.get(type(operator), type(operator).__name__.lower())


def _operands_of(node: ast.AST | None) -> tuple[str, list[ast.expr]]:
    if isinstance(node, ast.BinOp):
        return _operator_name(node.op), [node.left, node.right]
    if isinstance(node, ast.AugAssign):
        return _operator_name(node.op), [node.target, node.value]
    if isinstance(node, ast.Subscript):
        return "index", [node.value, node.slice]
    if not isinstance(node, ast.Call):
        return "", []
    given = [*node.args, *(keyword.value for keyword in node.keywords)]
    if isinstance(node.func, ast.Attribute):
        return node.func.attr, [node.func.value, *given]
    return ast.unparse(node.func), given


def _native_call(step: TracebackType) -> FailedCall | None:
    """A function written in C has no frame, so its arguments are looked up in the caller's."""
    try:
        function, operands = _operands_of(_failed_node(step))
    except (SyntaxError, ValueError):  # The file has changed since it was imported.
        return None
    arguments = [(ast.unparse(each), _look_up(each, step.tb_frame)) for each in operands]
    return FailedCall(function, arguments) if function else None


def _plain_attributes(frames: list[FrameType]) -> Named:
    modules = [each for each in map(_module_of, reversed(frames)) if each is not None]
    members = [member for module in modules for member in vars(module).items()]
    return [(f"self.{name}", held) for name, held in members if _is(held, Tensor)]


def record_failed_call(
    recorder: Recorder, sites: Sites, user_code: UserCode, error: BaseException | None
) -> None:
    steps: list[TracebackType] = []
    step = error.__traceback__ if isinstance(error, _TENSOR_ERRORS) else None
    while step is not None:
        if not step.tb_frame.f_code.co_filename.startswith(PROBE_FOLDER):
            steps.append(step)
        step = step.tb_next
    own = [(user_code[each.tb_frame.f_code.co_filename], each) for each in steps]
    places = [(file, each.tb_lineno) for file, each in reversed(own) if file]
    user_steps = [each for file, each in own if file]
    if not user_steps:
        return
    inside = [each.tb_frame for each in steps[steps.index(user_steps[-1]) + 1 :]]
    call = _library_call(inside) if inside else _native_call(user_steps[-1])
    if call is None:
        return
    site = sites.site_at(places)

    def described(named: Named) -> list[dict[str, object]]:
        tensors = itertools.islice(_tensors_in(named), _MOST_TENSORS)
        return [{"name": name, "value": recorder.value_of(site, each)} for name, each in tensors]

    sites.log.write(
        "failedCall",
        site=site,
        function=call.function,
        arguments=described(call.arguments),
        attributes=described(_plain_attributes([each.tb_frame for each in user_steps])),
    )
