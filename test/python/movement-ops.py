"""Overloads and values that OpInfo's samples do not reach."""

import torch

aten = torch.ops.aten
torch.manual_seed(0)
nan, inf = float("nan"), float("inf")
cube = torch.randn(3, 4, 5)
rows, columns = torch.tensor([[0], [-1]]), torch.tensor([1, -2, 3])
mask = cube > 0

for indices in [
    [rows, columns],
    [None, rows, columns],
    [rows, None, columns],
    [None, None, columns.int()],
    [mask],
    [None, mask[0]],
    [torch.tensor([True, False, True]), None, torch.tensor(2)],
    [mask & ~mask],
]:
    picked = aten.index.Tensor(cube, indices)
    aten.index_put(cube, indices, picked + 1)
    aten._index_put_impl_(cube.clone(), indices, torch.tensor(2.0), True)
aten._unsafe_index(cube, [None, columns])
aten._unsafe_index_put(cube, [None, columns], torch.ones(1, 1, 5), True)
aten._index_put_impl(cube, [rows], torch.tensor(1.0))
cube.clone().put_(columns, torch.ones(3), accumulate=True)
torch.zeros(2, dtype=torch.bool).index_put_([rows * 0], torch.tensor(True), accumulate=True)

special = torch.tensor([[1, nan, -inf, 1, nan], [0.0, -0.0, inf, 2, inf]])
for op in [
    torch.argmax,
    torch.argmin,
    torch.max,
    torch.min,
    torch.amax,
    torch.median,
    torch.sort,
    torch.cummax,
    torch.cummin,
    torch.cumsum,
    torch.nansum,
    torch.logsumexp,
    torch.var_mean,
    torch.any,
    torch.count_nonzero,
]:
    op(special, dim=1)
    op(special, dim=0)
special.topk(2)
special.kthvalue(4)
special.unique(return_inverse=True, return_counts=True)
torch.bucketize(special, torch.tensor([0.0, 1, 1, inf]))
torch.searchsorted(special.sort().values, special, right=True)

wide = torch.tensor([2**62 + 1, 2**62, -(2**62), 2**62 + 1])
for op in [torch.sum, torch.prod, torch.argmin, torch.sort, torch.unique, torch.median]:
    op(wide)

long = torch.randn(3, 20_000) + 100
for op in [torch.var, torch.std_mean, torch.cumsum, torch.logsumexp, torch.linalg.vector_norm]:
    op(long, dim=1)

aten.norm.Scalar(cube, 3)
aten.norm.ScalarOpt_dim(cube, None, [1], True)
aten.norm.ScalarOpt_dtype(cube, 1, dtype=torch.float64)
aten.norm.ScalarOpt_dim_dtype(cube, inf, [0, 2], False, dtype=torch.float64)
cube.half().sum(dtype=torch.float32)
cube.mean(1, dtype=torch.float16)

aten._reshape_alias(cube, [12, 5], [5, 1])
cube.clone().transpose_(0, 2)
cube.clone().as_strided_([2, 2], [7, 1], 3)
cube[1:].view(torch.int16)
cube[1:, :, :4].view(torch.int32)
cube.view(3, 20)[1:, 2:].view(torch.int64)
torch.cat([torch.empty(0, dtype=torch.float64), cube, mask], 1)

for dtype in [torch.int64, torch.int32]:
    torch.arange(0.5, 4.2, 1.5, dtype=dtype)
torch.full((2,), -1, dtype=torch.uint8)
torch.full((1,), 1e9, dtype=torch.float16)
torch.full((1,), 1e3, dtype=torch.float8_e4m3fn)
torch.tensor([448, 464, 465, inf, nan]).to(torch.float8_e4m3fn)

halves = (cube * 100).half()
for total in [torch.sum, torch.nansum, torch.mean, torch.prod, torch.cumsum, torch.cumprod]:
    total(halves, 1, out=torch.empty(0))
torch.sum(cube * 3, 1, out=torch.empty(0, dtype=torch.int64))

with torch.inference_mode():
    for given in [cube.clone(), cube.clone().mT]:
        given.to(torch.float16)
        given.to(torch.float32)
        given.to("cpu", torch.int32)
        aten.to.dtype_layout(given, dtype=torch.bfloat16)
        given.contiguous()
        given.reshape(-1, 6)
        given.flatten(1)
        given.sum().flatten()
        torch.dropout(given, 0.5, False)
