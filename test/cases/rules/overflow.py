import io
import pickle

import torch
import torch.nn.functional as F

torch.manual_seed(0)

logits = torch.tensor([1.0, 100.0, 3.0])
weights = logits.exp()  # expect: overflow "2.688e+43" "NaN"
print(weights / weights.sum())

# Beyond float64 too, so that the reference is no help.
odds = torch.tensor([1.0, 1000.0]).exp()  # expect: overflow "from 1,000"
print((odds / odds.sum()).tolist())

prices = torch.tensor([120.0, 70000.0]).half()  # expect: overflow "70,000 at [1]"
print(prices.float().mean().item())

total = torch.full((400,), 200.0).half().sum()  # expect: overflow "80,000"
print(torch.ones(2).half() * 1000 / total)

length = torch.tensor([3e20, 4e20]).norm()  # expect: overflow "in place of 5e+20" "inside it"
print(length)

keep = torch.tensor([[1.0, 0.0], [0.0, 0.0]])
bias = ((1 - keep) * -1e9).half()  # expect: overflow "-1e+9"
print((torch.ones(2, 2).half() + bias).softmax(-1))

# The forward pass never uses the infinity, but the backward pass multiplies it by 0.
x = torch.tensor([1.0, 95.0], requires_grad=True)
grown = x.exp()  # expect: overflow "x.grad"
torch.where(x < 20, grown.log1p(), x).sum().backward()
print(x.grad)

# Two overflows that spoil one result are one finding.
spread = torch.tensor([200.0])
variance = spread.exp()  # expect: overflow "`pow`"
sample = (spread / 4).exp() ** 2
print(variance + sample)

w = torch.ones(1, requires_grad=True)
for step in range(16):
    loss = F.mse_loss(w * 10, torch.zeros(1))  # expect: overflow "diverges" "learning rate"
    (gradient,) = torch.autograd.grad(loss, w)
    with torch.no_grad():
        w -= 5 * gradient
    print(loss.item())

# An inf that is clamped away matters only if the script looked at it first.
big = torch.full((2,), 300.0, dtype=torch.float16)
printed = big * big  # expect: overflow
listed = big * big  # expect: overflow
saved = big * big  # expect: overflow
unseen = big * big
print(printed, listed.tolist())
pickle.loads(pickle.dumps(torch.save))({"saved": saved}, io.BytesIO())
print([each.clamp(max=1) for each in (printed, listed, saved, unseen)])

torch.ones(2).half().masked_fill(keep[0] == 0, -1e9)  # expect error: overflow "finfo"
