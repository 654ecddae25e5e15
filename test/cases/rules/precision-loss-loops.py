import torch

torch.manual_seed(0)

seen = torch.tensor(2.0**24 - 4)
for _ in range(24):
    seen += 1  # expect: precision-loss "Updates round away in float32"
print(seen)

total = torch.zeros((), dtype=torch.bfloat16)
for term in [200.0] + [0.4] * 40:
    total = total + term  # expect: precision-loss "bfloat16" "216"
print(total)

average = torch.ones(4, dtype=torch.bfloat16)
target = torch.full((4,), 1.5, dtype=torch.bfloat16)
for _ in range(10):
    average = 0.999 * average + 0.001 * target  # expect: precision-loss "100%"
print(average)

decayed = torch.ones(4, dtype=torch.float16)
for _ in range(10):
    decayed.mul_(1 - 1e-4)  # expect: precision-loss "float16"
print(decayed)

stored = torch.ones(4, dtype=torch.bfloat16)
for _ in range(8):
    stored.copy_(stored.float() - 1e-3)  # expect: precision-loss "bfloat16"
print(stored)

weight = torch.ones(4, dtype=torch.bfloat16, requires_grad=True)
optimiser = torch.optim.AdamW([weight], lr=1e-4, foreach=True)
for _ in range(6):
    optimiser.zero_grad()
    loss = weight.pow(2).sum()
    loss.backward()
    optimiser.step()  # expect: precision-loss "Keep the parameters in float32"
print(loss.item())
