import torch

torch.manual_seed(0)
values = torch.randn(12, 2, device="cuda")
groups = torch.arange(12, device="cuda") % 3
sums = torch.zeros(3, 2, device="cuda")
print(sums.index_add(0, groups, values))  # expect note: nondeterminism "12 indices name 3 places"

spread = groups[:, None].expand(12, 2)
print(sums.scatter_add(0, spread, values))  # expect note: nondeterminism "24 indices name 6 places"

table = torch.randn(3, 2, device="cuda", requires_grad=True)
picked = table.index_select(0, groups)  # expect note: nondeterminism "backward pass"
(picked * values).sum().backward()

slots = torch.tensor([0, 2, 0])
memory = torch.zeros(2, 3)
memory[:, slots] = torch.tensor([1.0, 2.0, 3.0])  # expect note: nondeterminism "both 1 and 3"
print(memory)

counts = torch.zeros(3)
counts[slots] += 1  # expect: nondeterminism "3 indices name 2 places" "index_add_"
print(counts)

calls = []


@torch.library.custom_op("cases::drifting", mutates_args=())
def drifting(x: torch.Tensor) -> torch.Tensor:
    calls.append(None)
    return x + len(calls)


runs = [drifting(torch.ones(2)) for _ in range(2)]  # expect: nondeterminism "gave 2 and 3"
print(torch.equal(*runs))


def sample():
    return torch.rand(4, generator=noise)  # expect error: nondeterminism "never seeded"


noise = torch.Generator()
assert torch.equal(sample(), sample())
