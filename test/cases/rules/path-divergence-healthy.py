import copy

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
x = torch.randn(8, 4)
labels = (x[:, 0] > 0).long()
model = nn.Sequential(nn.Linear(4, 4), nn.Dropout(0.5), nn.Linear(4, 2))

before = model[0].weight.detach().clone()
F.cross_entropy(model(x), labels).backward()
torch.optim.SGD(model.parameters(), lr=0.1).step()
print("frozen:", torch.equal(before, model[0].weight))
print("moved by", (model[0].weight - before).abs().max().item())
assert not torch.equal(model(x), model(x))

model.eval()
print("accuracy", (model(x).argmax(1) == labels).float().mean().item())
print("all right:", (model(x).argmax(1) == labels).all().item())
print("error", (model(x)[:, 0] - x[:, 1] * 2).abs().mean().item())
torch.testing.assert_close(copy.deepcopy(model)(x), model(x))
print("ignores its input:", torch.allclose(model(x), model(x + 1)))
assert not torch.allclose(F.gelu(x), F.relu(x))

root = torch.full((3,), 2.0)
for _ in range(8):
    previous, root = root, (root + 2 / root) / 2
    if torch.equal(root, previous):
        break

terms = torch.randn(6, 64)
chunked = sum(part.sum(1) for part in terms.split(8, 1))
whole = terms.sum(1)
print((chunked - whole).abs().max().item())
assert (chunked - whole).abs().max() < 1e-4


@torch.jit.script
def affine(bias, left, right):
    return torch.addmm(bias, left, right)


print(affine(torch.randn(6), terms, terms.T).sum().item())

q, k, v = torch.randn(3, 1, 2, 4, 4).unbind()
causal = F.scaled_dot_product_attention(q, k, v, is_causal=True)
latest = F.scaled_dot_product_attention(q[:, :, 2:], k, v, torch.ones(2, 4).bool().tril(2))
torch.testing.assert_close(latest, causal[:, :, 2:])
