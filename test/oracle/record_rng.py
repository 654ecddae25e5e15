"""Record PyTorch's random streams on one device as JSON.

usage: python record_rng.py DEVICE SEED [SEED ...] > out.json

Each case seeds the device's default generator, then makes the same call twice.
"""

import hashlib
import json
import math
import struct
import sys
from functools import partial

import torch

SIZES = (1, 5, 16, 17, 1000, 300_001, 2_000_000)
SHOWN = 17


def calls(device):
    for n in SIZES:
        for name in ("float32", "float64", "float16", "bfloat16"):
            if n > 1000 and name != "float32":
                continue
            options = {"dtype": getattr(torch, name), "device": device}
            yield f"rand({n}, dtype={name})", partial(torch.rand, n, **options)
            yield f"randn({n}, dtype={name})", partial(torch.randn, n, **options)
        for name, high in (("int64", 10), ("int32", 10), ("int64", 2**40)):
            options = {"dtype": getattr(torch, name), "device": device}
            yield (
                f"randint(0, {high}, ({n},), dtype={name})",
                partial(torch.randint, 0, high, (n,), **options),
            )
        yield (
            f"empty({n}).bernoulli_(0.3)",
            lambda n=n: torch.empty(n, device=device).bernoulli_(0.3),
        )
        yield (
            f"dropout(ones({n}), 0.25)",
            lambda n=n: torch.nn.functional.dropout(torch.ones(n, device=device), 0.25),
        )
        if n <= 300_001:
            yield from discrete_calls(n, device)


def discrete_calls(n, device):
    def eighths(*shape):
        return ((torch.arange(1, math.prod(shape) + 1, device=device) % 7) / 8).reshape(shape)

    yield f"randperm({n})", partial(torch.randperm, n, device=device)
    yield f"bernoulli(eighths({n}))", partial(torch.bernoulli, eighths(n))
    if n > 1000:
        return
    for high in (2**28 - 6, 2**28):
        yield (
            f"randint(-5, {high}, ({n},), dtype=int32)",
            partial(torch.randint, -5, high, (n,), dtype=torch.int32, device=device),
        )
    for name in ("int64", "int32", "float32"):
        empty = torch.empty(n, dtype=getattr(torch, name), device=device)
        yield f"empty({n}, dtype={name}).random_()", empty.random_
    for samples, replacement in ((1, False), ((n + 1) // 2, False), (200, True)):
        yield (
            f"multinomial(eighths(3, {n}), {samples}, {replacement})",
            lambda k=samples, r=replacement: eighths(3, n).multinomial(k, r).flatten(),
        )


def describe(tensor, device):
    values = tensor.cpu()
    record = {
        "head": values[:SHOWN].tolist(),
        "last": values[-1].item(),
        "sha256": hashlib.sha256(values.view(torch.uint8).numpy().tobytes()).hexdigest(),
    }
    if device == "cuda":
        record["offset_after"] = struct.unpack("<QQ", bytes(torch.cuda.get_rng_state().tolist()))[1]
    return record


def main():
    device, seeds = sys.argv[1], sys.argv[2:]
    header = {"torch": torch.__version__, "device": device}
    if device == "cuda":
        gpu = torch.cuda.get_device_properties(0)
        header |= {
            "gpu": gpu.name,
            "multiprocessors": gpu.multi_processor_count,
            "max_threads_per_multiprocessor": gpu.max_threads_per_multi_processor,
        }
    else:
        header |= {
            "cpu_capability": torch.backends.cpu.get_cpu_capability(),
            "mkl": torch.backends.mkl.is_available(),
        }
    rows = []
    for seed in seeds:
        for text, call in calls(device):
            torch.manual_seed(int(seed))
            draws = [describe(call(), device) for _ in range(2)]
            rows.append(json.dumps({"seed": seed, "call": text, "draws": draws}))
    print(json.dumps(header)[:-1] + ', "cases": [\n' + ",\n".join(rows) + "\n]}")


main()
