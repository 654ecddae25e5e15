"""What stands for a fused op on a device that has no kernel for it.

Each takes the op's arguments by name, and returns those of its leading outputs that mean the same
on every device.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Named = dict[str, Any]
Mapping = Callable[[Named], Any]

_LSTM_MODE = 2


def _widened(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def _attention_operands(given: Named) -> tuple[Tensor, Tensor, Tensor, float]:
    query, key, value = (_widened(given[name]) for name in ("query", "key", "value"))
    group = query.shape[1] // key.shape[1]
    scale = query.shape[-1] ** -0.5 if given["scale"] is None else given["scale"]
    return query, key.repeat_interleave(group, 1), value.repeat_interleave(group, 1), scale


def _scores(given: Named, aligns_last: bool) -> Tensor:
    query, key, _, scale = _attention_operands(given)
    scores = query @ key.mT * scale
    bias = given.get("attn_bias", given.get("attn_mask"))
    if bias is not None:
        scores = scores + bias
    if given["is_causal"]:
        rows, columns = scores.shape[-2:]
        seen = torch.ones(rows, columns, dtype=torch.bool, device=scores.device)
        scores = scores.masked_fill(~seen.tril(columns - rows if aligns_last else 0), -torch.inf)
    return scores


def _attention(aligns_last: bool) -> Mapping:
    def forward(given: Named) -> Tensor:
        scores = _scores(given, aligns_last)
        weights = scores.softmax(-1).masked_fill(scores.isneginf(), 0)
        return (weights @ _attention_operands(given)[2]).to(given["query"].dtype)

    return forward


def _attention_backward(aligns_last: bool) -> Mapping:
    def backward(given: Named) -> list[Tensor]:
        query, key, value, scale = _attention_operands(given)
        grad = _widened(given["grad_out" if "grad_out" in given else "grad_out_"])
        scores = _scores(given, aligns_last)
        # Kernels pad the log-sum-exp, or give it a further dimension.
        saved = given["logsumexp"].flatten(2)[:, :, : query.shape[2], None]
        weights = (scores - saved).exp().masked_fill(scores.isneginf(), 0)
        shared = (grad * _widened(given["out"])).sum(-1, keepdim=True)
        of_scores = weights * (grad @ value.mT - shared) * scale
        heads = (given["key"].shape[1], -1)
        grouped = [
            part.unflatten(1, heads).sum(2) for part in (of_scores.mT @ query, weights.mT @ grad)
        ]
        return [part.to(given["query"].dtype) for part in (of_scores @ key, *grouped)]

    return backward


def _batch_norm(given: Named) -> Any:
    outputs = torch.ops.aten.native_batch_norm.default(*given.values())
    return outputs if given["training"] else outputs[0]


def _batch_norm_backward(given: Named) -> Any:
    names = "grad_output input weight running_mean running_var save_mean save_var".split()
    tensors = [given[name] for name in names]
    return torch.ops.aten.native_batch_norm_backward(*tensors, True, given["epsilon"], [True] * 3)


def _lstm_layer(given: Named) -> Any:
    if given["mode"] != _LSTM_MODE or given["batch_sizes"]:
        raise NotImplementedError("Could not run this form of the layer on this backend.")
    weights = [given[f"weight{i}"] for i in range(4 if given["has_biases"] else 2)]
    state = given["hx_"], given["cx_"]
    order = slice(None, None, -1 if given["reverse"] else 1)
    outputs = []
    for step in given["input"].unbind()[order]:
        state = torch.lstm_cell(step, state, *weights)
        outputs.append(state[0])
    return torch.stack(outputs[order]), *state


def _softmax(op: Any) -> Mapping:
    """Only CUDA's kernels widen as they go."""
    return lambda given: op(
        _widened(given["self"]) if given["half_to_float"] else given["self"], given["dim"], False
    )


def _softmax_backward(op: Any) -> Mapping:
    return lambda given: op(
        given["grad_output"], given["output"], given["dim"], given["output"].dtype
    ).to(given["input_dtype"])


_aten = torch.ops.aten
_PLAIN_ATTENTION = "attention in matrix products and a softmax"
#: By op: the mapping, and what to call it where it is not the same op.
MAPPINGS: dict[str, tuple[Mapping, str | None]] = {
    "cudnn_batch_norm": (_batch_norm, "native_batch_norm"),
    "cudnn_batch_norm_backward": (_batch_norm_backward, "native_batch_norm_backward"),
    "mkldnn_rnn_layer": (_lstm_layer, "lstm_cell, step by step"),
    "_softmax": (_softmax(_aten._softmax), None),
    "_log_softmax": (_softmax(_aten._log_softmax), None),
    "_softmax_backward_data": (_softmax_backward(_aten._softmax_backward_data), None),
    "_log_softmax_backward_data": (_softmax_backward(_aten._log_softmax_backward_data), None),
}
for _kernel in (
    "flash_attention",
    "flash_attention_for_cpu",
    "efficient_attention",
    "cudnn_attention",
    "fused_attention_overrideable",
):
    # CUDA's flash kernel lines up the last query with the last key, and the others the first.
    _aligns_last = _kernel == "flash_attention"
    _name = f"_scaled_dot_product_{_kernel}"
    MAPPINGS[_name] = (_attention(_aligns_last), _PLAIN_ATTENTION)
    MAPPINGS[f"{_name}_backward"] = (_attention_backward(_aligns_last), _PLAIN_ATTENTION)
