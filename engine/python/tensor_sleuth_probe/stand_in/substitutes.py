"""Ops that accelerators have and the CPU lacks, written with ops that it has."""

import functools
from typing import Any

import torch
import torch.nn.functional as F
from torch import Generator, Tensor

from .kernels import Kernel, register, run_on_host


def _dropout(
    x: Tensor, p: float, train: bool | None, generator: Generator
) -> tuple[Tensor, Tensor]:
    """The CPU's takes no generator, and borrowing the default one would disturb other threads."""
    if train is False:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    kept = torch.empty_like(x, dtype=torch.bool).bernoulli_(1 - p, generator=generator)
    return x * kept * (0 if p == 1 else 1 / (1 - p)), kept


def _with_result_dtype(product: Kernel) -> Kernel:
    def run(*args: Any, **scales: Any) -> Any:
        *operands, dtype = args
        return product(*(operand.float() for operand in operands), **scales).to(dtype)

    return run


def _cudnn_convolution(
    x: Tensor, weight: Tensor, padding: Any, stride: Any, dilation: Any, groups: int, *_: bool
) -> Tensor:
    no_padding = [0] * len(padding)
    return torch.convolution(x, weight, None, stride, padding, dilation, False, no_padding, groups)


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


def _lstm_cell(
    from_input: Tensor,
    from_hidden: Tensor,
    cell: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    gates = _biased(from_input, input_bias) + _biased(from_hidden, hidden_bias)
    admit, forget, candidate, emit = gates.chunk(4, 1)
    cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell, gates


def _gru_cell(
    from_input: Tensor,
    from_hidden: Tensor,
    hidden: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    input_reset, input_keep, input_new = _biased(from_input, input_bias).chunk(3, 1)
    hidden_reset, hidden_keep, hidden_new = _biased(from_hidden, hidden_bias).chunk(3, 1)
    new = (input_new + (input_reset + hidden_reset).sigmoid() * hidden_new).tanh()
    return new + (input_keep + hidden_keep).sigmoid() * (hidden - new), new


def _flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    return_debug_mask: bool = False,
    scale: float | None = None,
) -> tuple[Any, ...]:
    queries, keys = query.size(-2), key.size(-2)
    scores = query.float() @ key.float().mT * (query.size(-1) ** -0.5 if scale is None else scale)
    if is_causal:
        # This kernel aligns the last query with the last key.
        future = query.new_ones(queries, keys, dtype=torch.bool).triu(keys - queries + 1)
        scores = scores.masked_fill(future, -torch.inf)
    weights = F.dropout(torch.ops.aten._safe_softmax(scores, -1), dropout_p)
    output = (weights @ value.float()).to(query.dtype)
    unused = [query.new_empty(0) for _ in range(5)]
    return output, scores.detach().logsumexp(-1), *unused[:2], queries, keys, *unused[2:]


_ON_HOST: dict[str, Kernel] = {
    "addmm.dtype": _with_result_dtype(torch.addmm),
    "baddbmm.dtype": _with_result_dtype(torch.baddbmm),
    "bmm.dtype": _with_result_dtype(torch.bmm),
    "cudnn_convolution": _cudnn_convolution,
    "mm.dtype": _with_result_dtype(torch.mm),
    "native_dropout": _dropout,
}
#: These run above autograd, which then needs no backward kernel for them.
_COMPOSITE: dict[str, Kernel] = {
    "_scaled_dot_product_flash_attention": _flash_attention,
    "_thnn_fused_gru_cell": _gru_cell,
    "_thnn_fused_lstm_cell": _lstm_cell,
}


def register_substitutes() -> set[str]:
    for name, kernel in _ON_HOST.items():
        register(name, "PrivateUse1", functools.partial(run_on_host, name, kernel))
    for name, kernel in _COMPOSITE.items():
        register(name, "AutogradPrivateUse1", kernel)
        register(name, "PrivateUse1", kernel)
    return {*_ON_HOST, *_COMPOSITE}
