import torch

torch.manual_seed(0)
print(torch.tensor([1.0, 300.0]).to(torch.uint8))  # expect: invalid-cast "300 at [1]" "clamp(0, 255)"
print((torch.tensor([-0.5, 0.5]) * 255).byte())  # expect: invalid-cast "-127.5"
print((torch.tensor([0.5, 1.0]) * 32768).short())  # expect: invalid-cast "32,768"
print(torch.tensor([1.0, float("nan")]).int())  # expect: invalid-cast "NaN at [1]"
print(torch.tensor([3e9]).int())  # expect: invalid-cast "int64"

weights = torch.tensor([0.1, 2.0, -0.3])
quantised = (weights / 0.01).round().to(torch.int8)  # expect: invalid-cast "200 at [1]"
print((quantised * 0.01 - weights).abs().max())

canvas = torch.zeros(2, 2, dtype=torch.uint8)
canvas[:] = torch.tensor([10.0, 260.0])  # expect: invalid-cast "260 at [0, 1]"
print(canvas)

print(torch.rand(3, 4).to(torch.uint8))  # expect: invalid-cast "Fractions lost" "255"

counts = torch.tensor([[1, 3], [2, 2]])
shares = torch.zeros_like(counts)
for row in range(2):
    shares[row] = counts[row] / counts[row].sum()  # expect: invalid-cast "0.75 at [1] became 0"
print(shares)

print(torch.full_like(counts, 0.1))  # expect: invalid-cast "0.1 became 0"
