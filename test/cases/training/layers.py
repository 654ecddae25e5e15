"""Forms of the layers' ops that OpInfo does not reach, forward and backward.

Argument: the device.
"""

import itertools
import sys

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

aten = torch.ops.aten
device = sys.argv[1]
on_cuda = device == "cuda"
torch.manual_seed(0)
# TF32 is a real divergence.
torch.backends.cudnn.allow_tf32 = False


def randn(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype, device=device, requires_grad=True)


def backward(output):
    output.backward(torch.randn_like(output))


def attention(backend, dtype):
    def run(queries, keys, heads=2, **options):
        query = randn(2, heads, queries, 16, dtype=dtype)
        key, value = (randn(2, 2, keys, 16, dtype=dtype) for _ in range(2))
        with sdpa_kernel(backend):
            backward(F.scaled_dot_product_attention(query, key, value, **options))
            with torch.no_grad():
                F.scaled_dot_product_attention(query, key, value, **options)

    is_flash = on_cuda and backend == SDPBackend.FLASH_ATTENTION
    run(5, 40, scale=0.7)
    run(35, 35, is_causal=True)
    if backend != SDPBackend.EFFICIENT_ATTENTION:
        run(8, 8, heads=4, enable_gqa=True)
    if not is_flash:
        run(5, 9, is_causal=True)
        visible = torch.rand(2, 1, 8, 16, device=device) > 0.3
        visible[0, 0, 2] = False
        run(8, 16, attn_mask=visible)
    if backend == SDPBackend.EFFICIENT_ATTENTION:
        run(8, 16, attn_mask=randn(2, 2, 8, 16, dtype=dtype))
    if is_flash:
        operands = (randn(2, 2, length, 16, dtype=dtype) for length in (5, 9, 9))
        backward(aten._scaled_dot_product_flash_attention(*operands, is_causal=True)[0])


def norms(dtype):
    x = randn(3, 4, 5, 8, dtype=dtype)
    shifted = x + 20
    backward(F.layer_norm(shifted.detach().requires_grad_(), [8], randn(8, dtype=dtype)))
    backward(F.group_norm(shifted, 2, randn(4, dtype=dtype), randn(4, dtype=dtype)))
    backward(F.rms_norm(x, [8], randn(8, dtype=dtype)))
    backward(F.rms_norm(x * 1e-3, [5, 8]))
    for dim, shape in (0, (3, 1, 1, 1)), (3, (1, 1, 1, 8)):
        backward(torch._weight_norm(x, randn(*shape, dtype=dtype), dim))
    for training, cudnn in itertools.product((True, False), repeat=2):
        with torch.backends.cudnn.flags(enabled=cudnn, allow_tf32=False):
            mean, variance = torch.rand(2, 4, device=device)
            backward(F.batch_norm(x, mean, variance, randn(4), randn(4), training))


@torch.no_grad()
def products(dtype):
    a, b, bias = randn(24, 16, dtype=dtype), randn(16, 8, dtype=dtype), randn(8, dtype=dtype)
    for use_gelu in True, False:
        torch._addmm_activation(bias, a, b, use_gelu=use_gelu)
    torch._int_mm((a * 30).to(torch.int8), (b.T.contiguous().T * 30).to(torch.int8))
    if on_cuda:
        torch.mm(a, b, out_dtype=torch.float32)
        torch.baddbmm(randn(1, 24, 8, dtype=dtype), a[None], b[None], out_dtype=torch.float32)
        aten.cudnn_convolution(a[None, None], b[None, None], [1, 2], [2, 1], [1, 1], 1, *[False] * 3)


def softmaxes(dtype):
    scores = randn(2, 2, 4, 4, dtype=dtype)
    hidden = torch.rand(2, 2, 4, 4, device=device) > 0.7
    hidden[..., 0] = False
    backward(torch._masked_softmax(scores, hidden, 3, 2))
    torch._masked_softmax(scores.detach(), hidden[:, 0, 0].contiguous(), 3, 1)
    backward(F.softmax(scores, 1, dtype=torch.float32))
    backward(F.log_softmax(scores, 3, dtype=torch.float32))


@torch.no_grad()
def fast_paths(dtype):
    x = randn(2, 6, 16, dtype=dtype)
    padding = torch.arange(6, device=device) >= torch.tensor([[6], [4]], device=device)
    future = torch.ones(6, 6, dtype=torch.bool, device=device).triu(1)
    options = {"batch_first": True, "device": device}
    heads = nn.MultiheadAttention(16, 2, dtype=dtype, **options).eval()
    heads(x, x, x, need_weights=False)
    heads(x, x, x, key_padding_mask=padding)
    heads(x, x, x, attn_mask=future, average_attn_weights=False)
    # The engine checks a whole layer only in float32 and wider.
    x = x.float()
    for first, activation in (False, "relu"), (True, "gelu"):
        layer = nn.TransformerEncoderLayer(16, 2, 24, 0, activation, norm_first=first, **options)
        layer.eval()(x)
        layer(x, src_key_padding_mask=padding)
        layer(x, future)


@torch.inference_mode()
def whole_layers(dtype):
    options = {"device": device, "dtype": dtype}
    model = nn.Sequential(
        nn.Conv2d(2, 4, 3, padding=1, **options),
        nn.BatchNorm2d(4, **options),
        nn.MaxPool2d(2),
        nn.AdaptiveAvgPool2d(3),
        nn.Linear(3, 6, **options),
        nn.LayerNorm(6, **options),
        nn.Softmax(-1),
    )
    output = model.eval()(randn(2, 2, 8, 8, dtype=dtype))
    output[0, 0, 0] @ output.transpose(2, 3) @ output[0, 0, :, 0, None].expand(3, 2)


for dtype in torch.float32, torch.float16, torch.bfloat16:
    for run in norms, products, softmaxes, fast_paths, whole_layers:
        run(dtype)
    if on_cuda:
        attention(SDPBackend.EFFICIENT_ATTENTION, dtype)
    if on_cuda and dtype != torch.float32:
        attention(SDPBackend.CUDNN_ATTENTION, dtype)
    if not on_cuda or dtype != torch.float32:
        attention(SDPBackend.FLASH_ATTENTION, dtype)
