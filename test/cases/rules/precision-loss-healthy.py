import torch
import torch.nn.functional as F

torch.manual_seed(0)
x = torch.randn(8, 8)

# Error measures and residuals are rounding, and are meant to be.
print((x.half().float() - x).abs().max())
print(x - x.bfloat16().float())
print((x @ x) @ x - x @ (x @ x))
print(x.softmax(1).sum(1) - 1)
matrix = x @ x.T + 8 * torch.eye(8)
print(matrix @ torch.linalg.solve(matrix, x) - x)
basis = torch.linalg.qr(matrix).Q
print(basis.T @ basis - torch.eye(8))
print(torch.tensor([0.1, 0.2, 0.3]).sum() - 0.6)
ramp = torch.linspace(0, 1, 600)
print((ramp.bfloat16().float() - ramp).abs().max())

# The one-pass variance is sound near 0, and the two-pass one anywhere.
print(x.pow(2).mean(1) - x.mean(1) ** 2)
far = 10_000 + x
print((far - far.mean()).pow(2).mean())
cloud = torch.randn(30, 3)
print(torch.cdist(cloud, cloud).argmin(1))

# Newton's method converges.
root = torch.tensor([1.0, 2.0])
for _ in range(8):
    residual = root * root - 2
    root = root - residual / (2 * root)
print(root, residual)

# Gradient descent reaches the minimum as nearly as bfloat16 can.
guess = torch.zeros(2, dtype=torch.bfloat16)
for _ in range(30):
    guess -= 0.4 * (guess - 3.3)
print(guess)

# Kahan summation puts back what each addition loses.
total = torch.tensor(256.0, dtype=torch.bfloat16)
lost = torch.zeros_like(total)
for _ in range(24):
    term = 0.5 - lost
    larger = total + term
    lost = (larger - total) - term
    total = larger
print(total)

# Quantisation, and integers that are only magnitudes.
print((x * 100).to(torch.float8_e4m3fn).float().sum())
print(torch.randint(0, 2**31, (16,)).float() / 2**31)
print(torch.ones(2, dtype=torch.bfloat16) / torch.tensor([301, 777]))
print((torch.tensor([1_411_778_724, 83_190_556]) * 0.1).long())
print(torch.allclose(far + 1e-9, far))
print(x * (x > 0), torch.arange(4) / 3)

# Saturation that nothing depends on, or that is guarded.
sure = torch.sigmoid(torch.tensor([30.0, 20.0, -1.0]))
print(sure > 0.5, torch.log((1 - sure).clamp(min=1e-6)))
print(F.softmax(100 * x, dim=1).argmax(1))
print(torch.tensor([11.0, 2.0, 1.0]).half().sigmoid().argsort(descending=True, stable=True))
retention = torch.tensor([0.9999, 0.99, 0.9])
print(retention.half() * 2, (1 - retention).sqrt().half())
print((1 - torch.tensor([0.9999999, 0.9, 0.5]).half()).sqrt(), (1 - retention.half()) / 2)

# A cosine distance between near copies is an error measure.
for dtype in torch.float16, torch.bfloat16:
    print(1 - F.cosine_similarity(x.to(dtype).float(), x))
    print(1 - F.cosine_similarity(x.to(dtype), (x + 0.01).to(dtype)))
print((1 - F.cosine_similarity(x.flatten(), x.flatten() + 1e-4, dim=0)).item())
