"""What a process that never ran the script may be asked to do: the request may be a stranger's.

An op is allowed by its schema, so one that a later PyTorch adds is refused if it takes a path.
"""

import re
from typing import Any

import torch

from .calls import find_op

_ATEN_NAME = re.compile(r"aten\.\w+\.\w+", re.ASCII)
_WRAPPERS = re.compile(r"Optional\[|List\[|\]")
_NUMERIC_TYPES = {"Tensor", "int", "SymInt", "float", "bool", "number"}
_NAMED_TYPES = {"ScalarType", "Layout", "MemoryFormat", "Device", "Generator"}
#: The parameters whose text picks one of a kernel's modes.
_MODES = set(
    "UPLO approximate driver equation indexing interpolation mode norm ord p pad_mode padding"
    " padding_side reduce rounding_mode side".split()
)
_FLOAT_DTYPES = {"float16", "bfloat16", "float32", "float64"}
_MOST_THREADS = 1024


def _type_of(parameter: Any) -> str:
    return _WRAPPERS.sub("", str(parameter.real_type))


def _is_plain(parameter: Any) -> bool:
    kind = _type_of(parameter)
    return parameter.name in _MODES if kind == "str" else kind in _NUMERIC_TYPES | _NAMED_TYPES


def _only_computes(op: Any) -> bool:
    schema = op._schema
    name = ".".join(filter(None, [schema.name, schema.overload_name]))
    # TorchScript's built-ins, such as `aten.save`, share the namespace but have no kernel.
    has_kernel = vars(torch._C)["_dispatch_has_kernel"](name)
    writes = any(each.alias_info and each.alias_info.is_write for each in schema.arguments)
    return bool(
        has_kernel
        and (schema.returns or writes)
        and all(_is_plain(parameter) for parameter in schema.arguments)
        and all(_type_of(returned) in _NUMERIC_TYPES for returned in schema.returns)
    )


def find_harmless_op(request: dict[str, Any]) -> Any:
    """None for an op that is not ATen's. Raises unless the request can only compute."""
    op = find_op(request["name"]) if _ATEN_NAME.fullmatch(request["name"]) else None
    if op is not None and not (isinstance(op, torch._ops.OpOverload) and _only_computes(op)):
        raise PermissionError("The op is not known to only compute, so it is not run again.")
    settings = request["settings"]
    if settings.get("default_dtype", "float32") not in _FLOAT_DTYPES:
        raise PermissionError("The recorded default dtype is not a float dtype.")
    if int(settings.get("num_threads", 1)) > _MOST_THREADS:
        raise PermissionError(f"The recorded number of threads is above {_MOST_THREADS}.")
    return op
