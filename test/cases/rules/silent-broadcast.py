import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
N = 6


def batch():
    return torch.randn(N, 3), torch.randn(N), nn.Linear(3, 1)


def residual():
    x, y, model = batch()
    for _ in range(3):
        error = model(x) - y  # expect: silent-broadcast "[6, 6]" "6 of those 36" "squeeze(1)"
        print(error.abs().mean().item())


def library_losses():
    x, y, model = batch()
    print(F.l1_loss(model(x), y))  # expect: silent-broadcast "l1_loss"
    print(F.huber_loss(model(x).flatten(), y[:, None]))  # expect: silent-broadcast


def accuracy():
    logits, labels = torch.randn(N, 3), torch.randint(3, (N,))
    hits = logits.argmax(1, keepdim=True) == labels  # expect: silent-broadcast
    print(hits.sum().item() / N)


def weighted():
    logits = torch.randn(N, 3, requires_grad=True)
    losses = F.cross_entropy(logits, torch.randint(3, (N,)), reduction="none")
    (losses * torch.rand(N).unsqueeze(1)).mean().backward()  # expect: silent-broadcast
    print(logits.grad)


def td_target():
    q, later = torch.randn(N, 3), torch.randn(N, 3)
    rewards = torch.randn(N).unsqueeze(1)
    target = rewards + 0.9 * later.max(1).values  # expect: silent-broadcast
    print(F.smooth_l1_loss(q.gather(1, torch.randint(3, (N, 1))), target))


def policy_gradient():
    log_probs = torch.randn(N, 3).log_softmax(1).gather(1, torch.randint(3, (N, 1)))
    print(-(log_probs * torch.randn(N)).mean())  # expect: silent-broadcast


def cross_entropy_by_hand():
    x, y, model = batch()
    p, y = model(x).sigmoid(), (y > 0).float()
    print(-(y * p.log() + (1 - y) * (1 - p).log()).mean())  # expect: silent-broadcast


def dice():
    masks = (torch.rand(2, 4, 4) > 0.5).float()
    probs = nn.Conv2d(1, 1, 1)(torch.randn(2, 1, 4, 4)).sigmoid()
    print((probs * masks).sum((1, 2, 3)))  # expect: silent-broadcast "[2, 2, 4, 4]"


def likelihood():
    x, y, model = batch()
    print(torch.distributions.Normal(model(x), 1.0).log_prob(y).mean())  # expect: silent-broadcast


def target_shaped_earlier():
    x, y, model = batch()
    y = y.view(-1, 1)
    print(((model(x).squeeze() - y) ** 2).mean())  # expect: silent-broadcast


def overlap_of_maps():
    truth = torch.rand(3, 4, 4) > 0.5
    guess = (torch.rand(3, 4, 4) > 0.5).unsqueeze(1)
    both = guess & truth  # expect: silent-broadcast "[3, 3, 4, 4]"
    print(both.sum((1, 2, 3)))


def wrong_axis():
    counts = torch.rand(4, 4)
    print(counts / counts.sum(1))  # expect: silent-broadcast "keepdim=True" "along axis 1"
    a, b = torch.randn(4, 3), torch.randn(4, 3)
    print(a @ b.T / a.norm(dim=1).clamp(min=1e-6))  # expect: silent-broadcast
    tokens, mask = torch.randn(3, 5, 3), torch.ones(3, 5).tril(1)
    print((tokens * mask[..., None]).sum(1) / mask.sum(1))  # expect: silent-broadcast


residual()
library_losses()
accuracy()
weighted()
td_target()
policy_gradient()
cross_entropy_by_hand()
dice()
likelihood()
target_shaped_earlier()
overlap_of_maps()
wrong_axis()
