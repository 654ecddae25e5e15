import atexit
import os
import sys
import warnings

import torch
import torch.nn.functional as F

is_over = False


@torch.library.custom_op("demo::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    if is_over:
        print("noise")
        os.write(2, b"noise")
        warnings.warn("noise", stacklevel=1)
    return x * 2


@torch.library.custom_op("demo::ignores_strides", mutates_args=())
def ignores_strides(x: torch.Tensor) -> torch.Tensor:
    return x.as_strided(x.shape, (x.shape[1], 1)).amax(1)


@torch.library.custom_op("demo::raises_later", mutates_args=())
def raises_later(x: torch.Tensor) -> torch.Tensor:
    if is_over and x.dtype == torch.float32:
        raise ValueError("not here")
    return x + 1


@torch.library.custom_op("demo::fatal", mutates_args=())
def fatal(x: torch.Tensor) -> torch.Tensor:
    if is_over:
        os._exit(9)
    return x + 1


def finish():
    global is_over
    is_over = True
    print("exit handler")


atexit.register(finish)
torch.manual_seed(0)
x = torch.randn(6, 6)
spd = x @ x.T + torch.eye(6)
twice(x)  # custom
ignores_strides(x.t())  # planted
raises_later(x)  # raises
x.clone()[1:, ::2].add_(x[0, :3].expand(5, 3))  # strided
torch.from_file(__file__, size=4, dtype=torch.uint8)  # file
torch.linalg.inv(x), torch.linalg.cholesky(spd), torch.linalg.matrix_exp(x)  # unique
torch.linalg.solve(spd, x), torch.special.bessel_j0(x), torch.special.erfcx(x)  # unique
hilbert = 1 / (torch.arange(9.0)[:, None] + torch.arange(9.0) + 1)
torch.linalg.inv(hilbert), torch.linalg.svd(x[:, :1] * x[:1]), torch.linalg.eigh(hilbert)
torch.linalg.qr(torch.ones(4, 4)), torch.linalg.lu_factor_ex(hilbert), torch.linalg.pinv(hilbert)
torch.nn.LSTM(6, 4, bidirectional=True)(x[:, None])  # fused
q = x.view(1, 2, 3, 6).clone().requires_grad_()
F.scaled_dot_product_attention(q, q, q, is_causal=True).sum().backward()
fatal(x)  # fatal
x.exp()  # after
twice(x)  # forgotten
sys.exit(3)
