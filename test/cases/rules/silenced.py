import torch

h = torch.full((4,), 410.0, dtype=torch.float16)
print(h * h)  # tensor-sleuth: ignore overflow
# On purpose. tensor-sleuth: ignore underflow, overflow
print(h.exp())
print(h.pow(3))  # tensor-sleuth: ignore underflow  # expect: overflow
wide = h.float()  # tensor-sleuth: ignore overflow
print(h * 200)  # expect: overflow
