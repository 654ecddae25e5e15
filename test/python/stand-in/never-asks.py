"""Uses all that the stand-in watches, in ways that work with no accelerator."""

import importlib.util
from typing import Optional

import torch

torch.manual_seed(0)
torch.cuda.manual_seed_all(0)
x = torch.ones(2, 2).to("cpu").to(torch.float32)
with torch.cuda.device_of(x), torch.autocast("cuda", enabled=False), torch.random.fork_rng():
    torch.GradScaler("cuda", enabled=False)
assert importlib.util.find_spec("intel_extension_for_pytorch") is None


@torch.jit.script
def scripted(x: torch.Tensor, generator: Optional[torch.Generator]):
    with torch.autocast("cpu", dtype=torch.bfloat16):
        return x @ torch.randn([2, 2], generator=generator)


print(torch.cuda.is_available(), scripted(x, torch.Generator()).dtype)
