import torch
import torch.nn.functional as F

torch.manual_seed(0)
nan, inf = float("nan"), float("inf")

# Masks, also those that overflow to -inf, and tails that vanish.
causal = torch.ones(3, 3).triu(1).bool()
q = torch.randn(3, 3, requires_grad=True)
(q.masked_fill(causal, -inf).softmax(-1) * q).sum().backward()
print((torch.randn(3, 3).half() + (causal * -1e9).half()).softmax(-1))
tails = torch.tensor([0.0, -200.0, -300.0])
print(tails.softmax(0), (tails.softmax(0) == 0).sum().item())
print(tails.exp() / tails.exp().sum(), tails.exp()[1].item())
print(1 / (1 + torch.tensor(200.0).exp()))
print(torch.tensor([1e5, 1.0]).half().nan_to_num())
print(torch.tensor([1.0, 200.0]).exp().clamp(max=10))

# Infinities that are the right answer.
log_p = torch.tensor([0.5, 0.5, 0.0]).log()
print(log_p, log_p.sum(), log_p.logsumexp(0), log_p.argmax())
print(torch.where(log_p > -inf, log_p.exp() * log_p, 0).sum())
degree = torch.tensor([4.0, 0.0]).pow(-0.5)
degree[degree.isinf()] = 0
print(degree.mean())
distance = torch.tensor([[0.0, inf], [1.0, 0.0]])
print((distance[:, :, None] + distance[None]).amin(1))

# NaN that the script expects and deals with.
recall = torch.tensor([1.0, 0.0]) / torch.tensor([2.0, 0.0])
print(recall * 100, recall.nanmean(), recall.isnan().sum().item())
shares = torch.zeros(2) / torch.tensor([1.0, 0.0])
shares[1] = 0
print(shares.sum())
empty_rows = torch.full((1, 2), -inf).softmax(-1)
print(empty_rows.masked_fill(empty_rows.isnan(), 0) @ torch.ones(2))
readings = torch.tensor([1.0, nan, 3.0])
print(readings, readings * 2, readings.isnan().any().item(), (readings > 2).sum())
print(readings[~readings.isnan()].mean())
torch.testing.assert_close(readings * 2, readings + readings, equal_nan=True)
history = torch.full((3,), nan)
history[0] = 1.0
print(history, history[:1].mean())
origin = torch.zeros(2, requires_grad=True)
origin.norm().backward()

# A few tiny gradients among ordinary ones.
w = torch.ones(4, dtype=torch.float16, requires_grad=True)
(w.float() * torch.tensor([1.0, 0.5, 0.1, 1e-9])).sum().backward()
print(w.grad, (w.grad == 0).sum().item())

# A loss scaler written by hand.
scale = 2.0**17
for _ in range(3):
    w.grad = None
    (w.float().sum() * scale).backward()
    if not w.grad.isfinite().all():
        scale /= 2
print(scale, F.mse_loss(w, torch.zeros(4).half()).item())

# Two masks add up to -inf, which the softmax treats as it does one.
least = torch.full((3, 3), torch.finfo(torch.float16).min).half().triu(1)
masked = least + least
print(masked, masked.softmax(-1))
print(readings.nanmean(), readings[None].sum(1).isnan().sum(), torch.tensor(-500.0).exp())

# GradScaler skips several steps in a row, in which later backward ops turn the infinities into NaN.
optimizer = torch.optim.SGD([q], lr=0.01)
scaler = torch.amp.GradScaler("cpu", init_scale=2.0**24)
for _ in range(5):
    optimizer.zero_grad()
    scaler.scale(F.cross_entropy(q.half(), torch.arange(3)).float()).backward()
    scaler.step(optimizer)
    scaler.update()
assert scaler.get_scale() == 2.0**19

# Schedules that decay to nothing.
print(torch.full((100,), 0.1).cumprod(0)[-1], (0.1 ** torch.arange(100.0))[-1])
