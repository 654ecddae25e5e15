"""The elementwise overloads and the extreme values that OpInfo's samples do not reach."""

import itertools
import math

import torch
import torch.nn.functional as F

aten = torch.ops.aten
FLOATS = [torch.float64, torch.float32, torch.float16, torch.bfloat16]
SIZES = [0.0, 1e-4, 0.3, 0.5, 0.999, 1.0, 2.5, 3.0, 17.0, 60.0, 95.0, 200.0, math.inf]
EDGES = [math.nan, *SIZES, *(-size for size in SIZES)]


def edges():
    unary = """sign reciprocal sqrt rsqrt log log1p erfinv sigmoid logit round frac nan_to_num isinf
        signbit sinc relu silu mish elu celu leaky_relu hardtanh hardsigmoid hardswish softplus
        log_sigmoid hardshrink softshrink"""
    binary = """floor_divide remainder fmod pow atan2 hypot copysign maximum fmin logaddexp
        logaddexp2 xlogy heaviside clamp_min logical_xor le isin tanh_backward silu_backward
        mish_backward hardswish_backward hardsigmoid_backward logit_backward"""
    for dtype in FLOATS:
        x = torch.tensor(EDGES, dtype=dtype)
        a, b = (side.contiguous() for side in torch.meshgrid(x, x, indexing="ij"))
        for name in unary.split():
            getattr(aten, name)(x)
        for name in binary.split():
            getattr(aten, name)(a, b)
        for approximate in ["none", "tanh"]:
            F.gelu(x[x.isfinite()], approximate=approximate)
            aten.gelu_backward(a, b, approximate=approximate)
        for number in [0.1, -3, 2, 0.5, -0.5]:
            x**number, number**x, x % number, x // number, x == number
        torch.allclose(x, x), torch.allclose(x, x, equal_nan=True)
    for dtype in [torch.int8, torch.uint8, torch.int32, torch.int64]:
        limits = torch.iinfo(dtype)
        x = torch.tensor([limits.min + 1, -7, -1, 1, 2, 7, 8, 31, 33, 64, limits.max]).to(dtype)
        a, b = x[:, None], x[None]
        a // b, a % b, a.fmod(b), a.div(b, rounding_mode="trunc"), a**b, a << b, a >> b
        x == 263, x < -1, x > 2.5, x + 300, x.add(x, alpha=-3), x.abs(), ~x, x & 5, x.clone().lt_(x)
        x <<= 1
        x ^= 3
    truths = torch.tensor([True, False])
    truths + truths[:, None], truths.add(truths, alpha=False), truths * 2.5, ~truths, truths.sign()


def foreach():
    for dtype in FLOATS:

        def fresh(dtype=dtype):
            return [torch.rand(shape).add(0.1).to(dtype) for shape in [(3, 2), (), (5,)]]

        numbers = [0.5, 2, -1.5]
        for suffix in ["", "_"]:

            def op(name, suffix=suffix):
                return getattr(torch, f"_foreach_{name}{suffix}")

            for name in "abs neg sign reciprocal sqrt rsqrt sigmoid exp log round tanh".split():
                op(name)(fresh())
            for name in "add sub mul div pow maximum minimum clamp_min clamp_max".split():
                for other in [fresh(), 0.7, numbers]:
                    op(name)(fresh(), other)
            for name in ["add", "mul", "div"]:
                op(name)(fresh(), torch.tensor(0.3))
            op("add")(fresh(), fresh(), alpha=-0.1)
            for weight in [fresh(), 0.01, numbers]:
                op("lerp")(fresh(), fresh(), weight)
            for name, value in itertools.product(
                ["addcmul", "addcdiv"], [0.1, numbers, torch.tensor(numbers)]
            ):
                op(name)(fresh(), fresh(), fresh(), value)
        torch._foreach_pow(0.9, fresh())
        torch._foreach_zero_(fresh())
        torch._foreach_copy_(fresh(), fresh(torch.float32))
        torch._foreach_max(fresh())
        for order in [1, 2, math.inf]:
            torch._foreach_norm(fresh(), order)
        torch._foreach_norm(fresh(), 2, torch.float64)
    torch._foreach_mul([torch.arange(3), torch.rand(2)], 2.5)


def optimizers():
    settings = [
        (torch.optim.Adam, {}),
        (torch.optim.Adam, {"weight_decay": 0.1, "amsgrad": True, "maximize": True}),
        (torch.optim.AdamW, {"lr": torch.tensor(0.01)}),
        (torch.optim.SGD, {"weight_decay": 0.1}),
        (torch.optim.SGD, {"momentum": 0.9, "dampening": 0.2, "maximize": True}),
        (torch.optim.SGD, {"momentum": 0.9, "nesterov": True}),
    ]
    for (optimizer, options), dtype in itertools.product(settings, FLOATS):
        parameters = [torch.randn(n, dtype=dtype, requires_grad=True) for n in [37, 3]]
        stepper = optimizer(parameters, **{"lr": 0.1, **options}, fused=True)
        scaler = torch.amp.GradScaler("cpu", 4.0, growth_interval=2, enabled=dtype == torch.float32)
        scaler.scale(torch.ones(()))
        for factor in [1.0, 1.0, math.inf, 1.0] if scaler.is_enabled() else [1.0, 1.0]:
            for parameter in parameters:
                parameter.grad = torch.randn_like(parameter) * factor
            scaler.step(stepper)
            scaler.update()
    largest, tracker = torch.tensor(3e38), torch.tensor(0, dtype=torch.int32)
    torch._amp_update_scale_(largest, tracker, torch.tensor(0.0), 2.0, 0.5, 1)


def losses():
    for dtype in FLOATS:
        x = torch.randn(4, 3, dtype=dtype)
        aten.native_dropout_backward(x, x > 0, 1.25)
        aten.is_nonzero(x[0, 0])
        x[0, 0] = -math.inf
        for target, reduction in itertools.product(
            [[1, 2, -100, 0], [-100] * 4], ["none", "mean", "sum"]
        ):
            scores = x.clone().requires_grad_()
            F.nll_loss(scores, torch.tensor(target), reduction=reduction).sum().backward()
        certain = torch.tensor([0.0, 1.0, 0.0, 1.0], dtype=dtype)
        F.binary_cross_entropy(certain, certain.sort().values, reduction="none")
        F.binary_cross_entropy_with_logits(certain * 400 - 200, certain.sort().values)


torch.manual_seed(0)
for section in [edges, foreach, optimizers, losses]:
    section()
