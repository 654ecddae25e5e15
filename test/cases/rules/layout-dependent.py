import ctypes

import torch


@torch.library.custom_op("cases::doubled", mutates_args=())
def doubled(x: torch.Tensor) -> torch.Tensor:
    raw = (ctypes.c_float * x.numel()).from_address(x.data_ptr())
    return 2 * torch.tensor(list(raw)).view(x.shape)


grid = torch.arange(12.0).view(3, 4)
print(doubled(grid))
print(doubled(grid.t()))  # expect: layout-dependent "strides [1, 4]" "gives 4 at [0, 2], and 16"
print(doubled(grid[:, ::2]))  # expect: layout-dependent "strides [4, 2]"

channels = torch.arange(12.0).view(6, 2).t()
frames = channels.as_strided((2, 4, 3), (6, 1, 1))  # expect: layout-dependent "strides [6, 1, 1]"
print(frames.mean(-1))

tail = torch.arange(8.0)[4:]
pairs = tail.as_strided((2, 2), (2, 1), 0)  # expect: layout-dependent "offset 4"
print(torch.equal(pairs, tail.view(2, 2)))

flipped = torch.arange(6.0).view(2, 3).t()
flat = torch.empty(0).set_(flipped.untyped_storage())  # expect: layout-dependent "set_"
print(flat.cumsum(0))

masks = torch.ones(4).expand(3, 4)  # expect: layout-dependent "strides [0, 1]" "line 30"
masks[1, 2:] = 0
print(masks.sum(1))

states = torch.zeros(4).expand(3, 4)  # expect: layout-dependent "line 35"
for row in range(3):
    states[row] = row
print(states)

windows = torch.arange(6.0).unfold(0, 3, 1)  # expect: layout-dependent "strides [1, 1]"
windows -= windows.mean(1, keepdim=True)
print(windows)

weights = torch.ones(3, 2).t()
entries = weights.reshape(-1)  # expect: layout-dependent "lost in a copy" "line 44"
entries[:2] = 0
print(weights)

corner = torch.ones(4, 4)[:2, :2]
corner.flatten().zero_()  # expect: layout-dependent "`zero_` writes to the copy"

shared = torch.zeros(3).expand(2, 3)  # expect error: layout-dependent "refuses"
shared += torch.ones(2, 3)
