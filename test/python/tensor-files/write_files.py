"""Writes tensor files into the current folder, and the values in them as expected.json."""

import json
import warnings
import zipfile
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from numpy.lib.format import write_array, write_array_header_1_0

warnings.simplefilter("ignore")
random = np.random.default_rng(7)
torch.manual_seed(7)
expected = {}


def described(array, dtype=None):
    values = array.reshape(-1).tolist()
    return {
        "dtype": dtype or getattr(array.dtype, "name", str(array.dtype).removeprefix("torch.")),
        "shape": list(array.shape),
        "values": [repr(int(value) if isinstance(value, bool) else value) for value in values],
    }


def expect(file, arrays):
    expected[file] = {name: described(array) for name, array in arrays.items()}


class Trap:
    """Leaves a file behind if it is ever unpickled."""

    def __reduce__(self):
        return open, (str(Path("unpickled").resolve()), "w")


def sample(dtype, shape):
    if dtype.kind == "f":
        array = random.normal(size=shape).astype(dtype)
        array.flat[:3] = [np.nan, -np.inf, -0.0]
        return array
    if dtype.kind == "b":
        return random.random(shape) < 0.5
    return np.frombuffer(random.bytes(int(np.prod(shape)) * dtype.itemsize), dtype).reshape(shape)


def write_numpy_files():
    arrays = {"0-d": np.array(1.5), "empty": np.zeros((2, 0, 3), "f4"), "größe": np.arange(3)}
    for code in "b1 u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8".split():
        for order, endian in [("little", "<"), ("big", ">")]:
            array = sample(np.dtype(endian + code), (2, 3, 4))
            arrays[f"{code}-{order}"] = array
            arrays[f"{code}-{order}-fortran"] = np.asfortranarray(array)
    for position, (name, array) in enumerate(arrays.items()):
        with open(f"{name}.npy", "wb") as file:
            write_array(file, array, (position % 3 + 1, 0))
        expect(f"{name}.npy", {name: array})

    arrays["/params/w"] = np.arange(4.0)
    unreadable = {
        "objects": np.array([Trap()]),
        "complex": np.array([1j]),
        "strings": np.array(["a"]),
        "records": np.zeros(2, [("a", "f4")]),
    }
    np.save("objects.npy", unreadable["objects"])
    np.savez("stored.npz", **unreadable, **arrays)
    np.savez_compressed("deflated.npz", **unreadable, **arrays)
    # With this limit, sizes and offsets are written as they are in an archive of over 2 GiB.
    limit, zipfile.ZIP64_LIMIT = zipfile.ZIP64_LIMIT, 1
    np.savez("zip64.npz", **arrays)
    np.savez_compressed("zip64-deflated.npz", **arrays)
    zipfile.ZIP64_LIMIT = limit
    for file in ["stored", "deflated", "zip64", "zip64-deflated"]:
        expect(f"{file}.npz", arrays)
    np.savez("nothing.npz")
    expect("nothing.npz", {})

    small = {"a": np.arange(6.0).reshape(2, 3), "b": np.arange(40, dtype="i2")}
    np.savez("small.npz", **small)
    np.savez_compressed("small-deflated.npz", **small)

    # Each element is its own row-major position.
    positions = np.arange(6 * 300 * 700, dtype="i4").reshape(6, 300, 700)
    np.savez("positions.npz", c=positions, fortran=np.asfortranarray(positions.astype(">i4")))
    np.savez_compressed("positions-deflated.npz", c=positions)

    # Only its header and one element are written, so it takes no room on disk.
    huge = np.lib.format.open_memmap("huge.npy", "w+", "f4", (40_000, 40_000))
    huge[39_999, 39_998] = 2.5
    huge.flush()


def write_as_ml_dtypes_does():
    for name, description, dtype in [
        ("void2", "<V2", torch.bfloat16),
        ("void1", "<V1", torch.float8_e4m3fn),
        ("f1", "<f1", torch.float8_e5m2),
        ("named", "bfloat16", torch.bfloat16),
    ]:
        tensor = torch.randn(5).to(dtype)
        with open(f"{name}.npy", "wb") as file:
            header = {"descr": description, "fortran_order": False, "shape": (5,)}
            write_array_header_1_0(file, header)
            file.write(tensor.view(torch.uint8).numpy().tobytes())
        expect(f"{name}.npy", {name: tensor})


def write_pytorch_files():
    floats = "float8_e4m3fn float8_e5m2 float16 bfloat16 float32 float64".split()
    tensors = {name: torch.randn(3, 4).to(getattr(torch, name)) for name in floats}
    tensors["int64"] = torch.tensor([2**63 - 1, -(2**63)])
    tensors["bool"] = torch.tensor([True, False])
    tensors["0-d"] = torch.tensor(1.5)
    tensors["empty"] = torch.ones(0, 2)
    unreadable = {"complex": torch.ones(2, dtype=torch.complex64)}
    safetensors.torch.save_file({**unreadable, **tensors}, "all.safetensors", {"step": "12"})
    expect("all.safetensors", tensors)

    base = torch.randn(4, 6)
    views = [base.t(), base[1:, ::2], base[0].expand(3, 6), torch.nn.Parameter(base + 1)]
    quantized = torch.quantize_per_tensor(base, 0.1, 0, torch.qint8)
    other_float8 = base.to(torch.float8_e4m3fnuz)
    checkpoint = {
        "model": tensors,
        "views": views,
        "converted": {"sparse": base.to_sparse(), "quantized": quantized, "fnuz": other_float8},
        "model.bool": base,
        "meta": torch.ones(2, device="meta"),
        "epoch": 3,
        "betas": (0.9, 0.999),
        **unreadable,
    }
    torch.save(checkpoint, "checkpoint.pt")
    expect(
        "checkpoint.pt",
        {
            **{f"model.{name}": tensor for name, tensor in tensors.items()},
            **{f"views.{position}": view for position, view in enumerate(views)},
            "converted.sparse": base,
            "converted.quantized": quantized.dequantize(),
            "converted.fnuz": other_float8.float(),
            "model.bool (2)": base,
        },
    )
    torch.save(base.t(), "legacy.pth", _use_new_zipfile_serialization=False)
    expect("legacy.pth", {"legacy": base.t()})
    Path("paths.pth").write_text("../src\n")
    torch.save({"weight": base, "trap": Trap()}, "trap.pt")
    torch.jit.trace(torch.nn.Linear(2, 2), torch.ones(2)).save("script.pt")


def write_files_to_compare():
    weight = np.array([[1, 2, 4], [8, 16, np.nan]], "f4")
    changed = weight + np.array([[0, 0.5, 0], [0, 1, 0]], "f4")
    same = np.array([0.0, np.nan, np.inf])
    large = np.array([2**62 + 1])
    np.savez("a.npz", same=same, weight=changed, large=large, turned=weight, old=weight)
    b = {
        "same": np.array([-0.0, np.nan, np.inf], "f2"),
        "weight": weight,
        "large": large - 1,
        "turned": weight.T.copy(),
        "new": weight.copy(),
    }
    safetensors.torch.save_file({k: torch.from_numpy(v) for k, v in b.items()}, "b.safetensors")
    np.save("changed.npy", changed)
    np.save("weight.npy", np.asfortranarray(weight))


write_numpy_files()
write_as_ml_dtypes_does()
write_pytorch_files()
write_files_to_compare()
Path("expected.json").write_text(json.dumps(expected))
