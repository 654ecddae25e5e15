import torch

a = torch.tensor([200, 10, 255, 3, 90], dtype=torch.uint8)
b = torch.tensor([100, 20, 1, 250, 90], dtype=torch.uint8)

# Wrapped elements that are dropped or wrap back.
print(torch.where(a > b, a - b, b - a))
print((a - b) * (a > b))
print(a + b - b)
deltas = torch.cat([a[:1], a[1:] - a[:-1]])
print(deltas, deltas.cumsum(0).to(torch.uint8))
print(a.to(torch.int8).to(torch.uint8))
assert torch.equal(a + 100, torch.tensor([44, 110, 99, 103, 190], dtype=torch.uint8))

# Hashes and generators.
digest = torch.tensor([-3750763034362895579])
state = torch.tensor([1, 2])
for byte in a.tolist():
    digest = (digest ^ byte) * 1099511628211
    state = state * 6364136223846793005 + 1442695040888963407
    print((state >> 33) & 0xFF)
print(digest, a.int() * 1_103_515_245 % 1024)

# Packed bits.
print(a << 4 | b >> 4)
words = torch.tensor([70_000, 513], dtype=torch.int32)
print(words.to(torch.uint8), (words >> 8).to(torch.uint8))
print((torch.ones(32, dtype=torch.int32) << torch.arange(32, dtype=torch.int32)).sum())

# Wide enough.
print(a.sum(), a.long() * b, a.float() - b, 255 - a, a + -1, a < 255)
