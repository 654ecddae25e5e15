import torch
import torch.nn.functional as F
from torch import nn

ids = torch.arange(12, device="cuda") % 3
values = torch.randn(12, 3, device="cuda")
zeros = torch.zeros(12, 3, device="cuda")
assert not torch.equal(torch.rand(3), torch.rand(3))

embedding = nn.Embedding(3, 3).cuda()
logits = embedding(ids)
(F.cross_entropy(logits, ids) + logits.gather(1, ids[:, None]).mean()).backward()

print(zeros.index_add(0, torch.arange(12, device="cuda").flip(0), values))
print(zeros.index_add(0, ids, torch.ones_like(values)))
print(zeros.index_put((ids,), values, accumulate=True))
print(zeros.scatter_reduce(0, ids[:, None].expand(12, 3), values, "amax"))
print(zeros.cpu().index_add(0, ids.cpu(), values.cpu()))

seen = torch.zeros(3, device="cuda")
seen[ids] = 1
seen[ids] = ids.float()
seen[seen > 0] += 1
seen[ids[:3]] += 1
print(seen, zeros.scatter(1, ids[:, None], 1.0))

torch.use_deterministic_algorithms(True)
print(zeros.index_add(0, ids, values))
