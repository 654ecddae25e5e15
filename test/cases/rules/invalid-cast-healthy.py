import torch

torch.manual_seed(0)
x = torch.rand(8)
print((x * 10).long(), (x / 4).long(), x - x.long(), (x > 0.5).float().long())
print((x * 400 - 50).clamp(0, 255).to(torch.uint8), torch.tensor([-0.9, 255.9]).byte())

depth = torch.tensor([1.5, float("inf"), float("nan"), 3.0])
print(depth.long()[depth.isfinite()], torch.where(depth.isfinite(), depth.int(), -1))

image = torch.zeros(8, dtype=torch.uint8)
image[:] = x * 255
slots = torch.zeros(8, dtype=torch.int64)
slots[:] = x * 4
print(image, x[slots], torch.full_like(slots, 2.0))
