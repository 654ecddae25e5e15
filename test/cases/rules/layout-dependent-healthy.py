import numpy as np
import torch

calls = []


@torch.library.custom_op("cases::row_sums", mutates_args=())
def row_sums(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(np.sum(x.numpy() - y.numpy(), axis=1))


@torch.library.custom_op("cases::counted", mutates_args=())
def counted(x: torch.Tensor) -> torch.Tensor:
    calls.append(None)
    return x + len(calls)


torch.manual_seed(0)
x = torch.randn(40, 40)
print(row_sums(x.t(), x), row_sums(x[:, :20], x[:, 20:]), counted(x.t()))

signal = torch.randn(6, 2).t()
rows, step = signal.stride()
print(signal.as_strided((2, 4, 3), (rows, step, step)))
print(signal.contiguous().as_strided((2, 4, 3), (6, 1, 1)))
print(signal.as_strided((12,), (1,)).sum())
square = torch.randn(4, 4).t()
print(square.as_strided((4,), (5,)), square.as_strided((4, 2, 3), (1, 4, 4)))

bias = torch.zeros(4)
spread = bias.expand(3, 4)
print(spread[0])
bias += 1
own = spread.clone()
own[0] = 5
print(spread, own)

packed = x.t().contiguous()
packed.mul_(2)
flat = x.t().reshape(-1)
flat[0] = 0
print(packed, flat.view(40, 40), x)
x.reshape(-1)[0] = 1
result = x.t().contiguous()
result.relu_()
print(x.sum())
