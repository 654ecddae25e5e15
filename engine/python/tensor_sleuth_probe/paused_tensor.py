"""Copies one tensor out of a program that a debugger has paused, as a safetensors file.

The extension sends this file's text through the debug protocol and runs it in a namespace of its
own. So it imports nothing of the probe, and uses PyTorch and NumPy only if the program has them.
"""

from __future__ import annotations

import ast
import base64
import contextlib
import ctypes
import io
import json
import math
import os
import shutil
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO

# Each dtype's code in safetensors, and its bytes.
DTYPES = {
    "bool": ("BOOL", 1),
    "uint8": ("U8", 1),
    "int8": ("I8", 1),
    "uint16": ("U16", 2),
    "int16": ("I16", 2),
    "uint32": ("U32", 4),
    "int32": ("I32", 4),
    "uint64": ("U64", 8),
    "int64": ("I64", 8),
    "float8_e4m3fn": ("F8_E4M3", 1),
    "float8_e5m2": ("F8_E5M2", 1),
    "float16": ("F16", 2),
    "bfloat16": ("BF16", 2),
    "float32": ("F32", 4),
    "float64": ("F64", 8),
}
COMPLEX_PARTS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
MEGABYTE = 2**20
# The copy is made in blocks, since a program under a debugger is often short of memory.
BLOCK_ELEMENTS = 2**22
MAX_DENSE_BYTES = 1024 * MEGABYTE
# debugpy drops the whole session at a message of 16 MB.
PARCEL_BYTES = 3 * MEGABYTE
SLICE_ADVICE = "Inspect a slice of it."


class Refusal(Exception):
    """The rest of a sentence that starts with the expression."""


class Parcel:
    """A part of the file. The extension expands the chain of them as it would a variable.

    The debugger holds them until the program resumes, so nothing is left in the program.
    """

    def __init__(self, data: memoryview, following: Parcel | None) -> None:
        self.base64 = base64.b64encode(data).decode()
        self.following = following


class Answer:
    """The debugger sends its `repr`, which is the JSON that extension/debugger/capture.ts reads."""

    def __init__(self, following: Parcel | None = None, **fields: object) -> None:
        self.following = following
        self.fields = fields

    def __repr__(self) -> str:
        return json.dumps(self.fields)


class Contents:
    """What is to be written. `values` is only read, a block at a time."""

    def __init__(self, values: Any, dtype: str, metadata: dict[str, str]) -> None:
        self.values = values
        self.metadata = metadata
        self.shape = list(values.shape)
        if dtype in COMPLEX_PARTS:
            metadata["shown as"] = f"{dtype}, with real and imaginary parts in the last dimension"
            dtype = COMPLEX_PARTS[dtype]
            self.shape.append(2)
        if dtype not in DTYPES:
            raise Refusal(f"has the dtype {dtype}, which cannot be shown. Cast it to a plain one.")
        self.code, element_bytes = DTYPES[dtype]
        self.length = math.prod(self.shape) * element_bytes

    def bytes_of(self, block: Any) -> bytes:
        """Little-endian, in row-major order."""
        raise NotImplementedError

    def write(self, name: str, file: BinaryIO) -> None:
        entry = {"dtype": self.code, "shape": self.shape, "data_offsets": [0, self.length]}
        header = json.dumps({"__metadata__": self.metadata, name: entry}).encode()
        header += b" " * (-len(header) % 8)
        file.write(len(header).to_bytes(8, "little") + header)
        if self.length > 0:
            for block in blocks_of(self.values):
                file.write(self.bytes_of(block))


def blocks_of(values: Any) -> Iterator[Any]:
    count = math.prod(values.shape)
    if count <= BLOCK_ELEMENTS:
        yield values
        return
    rows = values.shape[0]
    rows_per_block = BLOCK_ELEMENTS // (count // rows)
    if rows_per_block == 0:
        for row in range(rows):
            yield from blocks_of(values[row])
    else:
        for row in range(0, rows, rows_per_block):
            yield values[row : row + rows_per_block]


class ArrayContents(Contents):
    def __init__(self, numpy: Any, value: Any) -> None:
        array = numpy.asarray(value)
        metadata = {
            "type": type_name(value),
            "device": "cpu",
            "strides in bytes": str(list(array.strides)),
            "contiguous": yes_or_no(array.flags.c_contiguous),
        }
        if type(value).__name__ == "MaskedArray":
            metadata["mask"] = "not applied"
        super().__init__(array, array.dtype.name, metadata)

    def bytes_of(self, block: Any) -> bytes:
        is_big_endian = block.dtype.str.startswith(">")
        return bytes((block.byteswap() if is_big_endian else block).tobytes())


class TensorContents(Contents):
    def __init__(self, torch: Any, tensor: Any) -> None:
        self.torch = torch
        metadata = {"type": type_name(tensor), "device": str(tensor.device)}
        metadata["requires_grad"] = yes_or_no(tensor.requires_grad)
        if tensor.grad_fn is not None:
            metadata["grad_fn"] = tensor.grad_fn.name()
        tensor = outside_transforms(torch, tensor, metadata)
        require_values(torch, tensor)
        tensor = tensor.detach()
        if tensor.layout == torch.strided:
            metadata["strides"] = str(list(tensor.stride()))
            metadata["storage offset"] = str(tensor.storage_offset())
            metadata["contiguous"] = yes_or_no(tensor.is_contiguous())
        else:
            metadata["layout"] = f"{torch_name(tensor.layout)}, shown dense"
            tensor = as_dense(tensor)
        dtype = torch_name(tensor.dtype)
        if tensor.is_quantized:
            metadata["shown as"] = f"float32, dequantized from {dtype}"
            tensor, dtype = tensor.cpu().dequantize(), "float32"
        elif dtype.startswith("float8") and dtype not in DTYPES:
            metadata["shown as"] = f"float32, which holds every {dtype} exactly"
            tensor, dtype = tensor.cpu().float(), "float32"
        super().__init__(tensor, dtype, metadata)

    def bytes_of(self, block: Any) -> bytes:
        # A copy also resolves lazy conjugation and negation. `numpy()` would need NumPy.
        copy = self.torch.empty(block.shape, dtype=block.dtype, device="cpu").copy_(block)
        return ctypes.string_at(copy.data_ptr(), copy.numel() * copy.element_size())


def outside_transforms(torch: Any, tensor: Any, metadata: dict[str, str]) -> Any:
    """Inside `vmap` or `grad`, a tensor is a wrapper with no storage of its own."""
    functorch = torch._C._functorch
    while functorch.is_functorch_wrapped_tensor(tensor):
        if functorch.is_batchedtensor(tensor):
            batch = functorch.maybe_get_bdim(tensor)
            inner = outside_transforms(torch, functorch.get_unwrapped(tensor), metadata)
            outer_batches = inner.dim() - functorch.get_unwrapped(tensor).dim()
            metadata["vmap"] = "the batch dimensions come first"
            return inner.movedim(outer_batches + batch, outer_batches)
        if functorch.is_functionaltensor(tensor):
            torch._sync(tensor)
        tensor = functorch.get_unwrapped(tensor)
    return tensor


def require_values(torch: Any, tensor: Any) -> None:
    kind = type(tensor).__name__
    if torch.nn.parameter.is_lazy(tensor):
        raise Refusal("has no values until its lazy module has run. Step past the first call.")
    if tensor.is_nested:
        raise Refusal("is a nested tensor. Inspect one of its parts, with .unbind()[0].")
    if tensor.is_meta or kind == "FakeTensor":
        what = "on the meta device" if kind != "FakeTensor" else "a fake tensor"
        form = f"{torch_name(tensor.dtype)} {list(tensor.shape)}"
        raise Refusal(f"is {what}: {form}, with no values. Inspect a tensor on a real device.")
    if kind == "DTensor":
        # Gathering it would wait for the other ranks, which are not paused here.
        raise Refusal("is spread over several ranks. Inspect this rank's part, with .to_local().")
    if tensor.layout == torch.strided and has_lost_storage(torch, tensor):
        raise Refusal("has had its storage freed. Pause where it is in use, and inspect it there.")


def has_lost_storage(torch: Any, tensor: Any) -> bool:
    """FSDP shrinks storages under live tensors, and reading one would crash the program."""
    is_wrapper = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    if is_wrapper or tensor.numel() == 0 or not torch._C._has_storage(tensor):
        return False
    if tensor.is_quantized:
        # Some of these pack several elements into a byte.
        return bool(tensor.untyped_storage().nbytes() == 0)
    reach = sum((tensor.size(dim) - 1) * tensor.stride(dim) for dim in range(tensor.dim()))
    needed = (tensor.storage_offset() + reach + 1) * tensor.element_size()
    return bool(tensor.untyped_storage().nbytes() < needed)


def as_dense(tensor: Any) -> Any:
    length = tensor.numel() * tensor.element_size()
    if length > MAX_DENSE_BYTES:
        raise Refusal(
            f"would take {size_text(length)} as a dense tensor, and the limit is "
            f"{size_text(MAX_DENSE_BYTES)}. Inspect a slice of it, or its .values()."
        )
    return tensor.cpu().to_dense()


@contextlib.contextmanager
def unobserved(torch: Any) -> Iterator[None]:
    """Keeps our ops out of the program's graphs, modes and transforms."""
    with torch._C.DisableTorchFunction(), torch._C._DisableFuncTorch(), torch.no_grad():
        with torch.utils._python_dispatch._disable_current_modes():
            yield


@contextlib.contextmanager
def generators_restored() -> Iterator[None]:
    """Looking at `dropout(x)` must not change what the program draws next."""
    with contextlib.ExitStack() as exits:
        if random := sys.modules.get("random"):
            exits.callback(random.setstate, random.getstate())
        if numpy_random := sys.modules.get("numpy.random"):
            exits.callback(numpy_random.set_state, numpy_random.get_state(legacy=False))
        if torch := sys.modules.get("torch"):
            generators = [torch.default_generator]
            # These are empty until the program has used the device.
            for device in ("cuda", "xpu"):
                generators += getattr(getattr(torch, device, None), "default_generators", ())
            for generator in generators:
                # A device that cannot be reached, as in a forked worker, cannot be drawn from.
                with contextlib.suppress(RuntimeError), unobserved(torch):
                    exits.callback(restore_generator, torch, generator, generator.get_state())
        yield


def restore_generator(torch: Any, generator: Any, state: Any) -> None:
    with unobserved(torch):
        if not torch.equal(generator.get_state(), state):
            generator.set_state(state)


def mangle_private_names(tree: ast.Expression, owner: Any) -> None:
    """In a method, `self.__weight` stands for `self._Class__weight`."""
    known = set(dir(owner))
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr.startswith("__"):
            names = (f"_{base.__name__.lstrip('_')}{node.attr}" for base in type(owner).__mro__)
            node.attr = next((name for name in names if name in known), node.attr)


def evaluate(expression: str, variables: dict[str, Any]) -> Any:
    try:
        # The brackets let a selection run over several lines.
        tree = ast.parse(f"({expression}\n)", mode="eval")
    except SyntaxError:
        raise Refusal("is not a Python expression. Give one such as x or x[0].grad.") from None
    if ".__" in expression and "self" in variables:
        mangle_private_names(tree, variables["self"])
    with generators_restored():
        try:
            return eval(compile(tree, "<expression>", "eval", dont_inherit=True), variables)
        except NameError as error:
            advice = "Step past its assignment, or select its frame in the Call Stack view."
            raise Refusal(f"raised {error_text(error)}. {advice}") from None
        except (Exception, SystemExit) as error:
            raise Refusal(f"raised {error_text(error)}. Try it in the Debug Console.") from None


@contextlib.contextmanager
def contents_of(value: Any) -> Iterator[Contents]:
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if torch and isinstance(value, torch.Tensor):
        with unobserved(torch):
            yield TensorContents(torch, value)
    elif numpy and isinstance(value, (numpy.ndarray, numpy.generic)):
        yield ArrayContents(numpy, value)
    else:
        what = "None" if value is None else f"of type {type_name(value)}"
        advice = "Choose a PyTorch tensor or a NumPy array."
        if isinstance(value, (list, tuple, dict)):
            advice = "Inspect one of its items."
        elif torch and isinstance(value, torch.nn.Module):
            advice = "Inspect one of its parameters, such as .weight."
        raise Refusal(f"is {what}, not a tensor. {advice}")


def deliver(contents: Contents, name: str, path: str, max_sent_bytes: int) -> Answer:
    size = size_text(contents.length)
    # The extension has made this file, so finding it proves that we share a file system.
    if os.access(path, os.W_OK):
        free = shutil.disk_usage(os.path.dirname(path)).free
        if contents.length > free:
            raise Refusal(f"takes {size}, and the disk has {size_text(free)} free. {SLICE_ADVICE}")
        with open(path, "wb") as file:
            contents.write(name, file)
        return Answer(kind="written")
    if contents.length > max_sent_bytes:
        raise Refusal(
            f"takes {size}, and a program that does not share the editor's files can send "
            f"{size_text(max_sent_bytes)}. {SLICE_ADVICE}"
        )
    buffer = io.BytesIO()
    contents.write(name, buffer)
    data = buffer.getbuffer()
    first = None
    for start in reversed(range(0, len(data), PARCEL_BYTES)):
        first = Parcel(data[start : start + PARCEL_BYTES], first)
    return Answer(first, kind="parcels", length=len(data))


def capture(
    request_json: str, frame_globals: dict[str, Any], frame_locals: dict[str, Any]
) -> Answer:
    request = json.loads(request_json)
    try:
        # In a copy of the variables, so that `:=` assigns to none of the program's.
        value = evaluate(request["expression"], {**frame_globals, **frame_locals})
        with contents_of(value) as contents:
            contents.metadata.update(request["metadata"])
            return deliver(contents, request["name"], request["path"], request["maxSentBytes"])
    except Refusal as refusal:
        return Answer(kind="refused", reason=str(refusal))
    except Exception as error:
        reason = f"could not be read: {error_text(error)}. Try a plain copy of it on the CPU."
        return Answer(kind="refused", reason=reason)


def type_name(value: object) -> str:
    kind = type(value)
    package = kind.__module__.partition(".")[0]
    return kind.__name__ if package in ("builtins", "__main__") else f"{package}.{kind.__name__}"


def torch_name(constant: object) -> str:
    return str(constant).removeprefix("torch.")


def error_text(error: BaseException) -> str:
    first_line = str(error).partition("\n")[0][:300].rstrip(".")
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__


def size_text(length: int) -> str:
    return f"{math.ceil(length / MEGABYTE):,} MB"


def yes_or_no(fact: bool) -> str:
    return "yes" if fact else "no"
