import torch
import torch.nn.functional as F

torch.manual_seed(0)

likelihood = torch.full((60,), 0.1).prod()  # expect: underflow "1e-60" "logarithms"
print(likelihood.log())

running = torch.ones(())
for _ in range(8):
    running = running * 1e-8  # expect: underflow "1e-48"
print(running.log().item())

p = torch.tensor([[0.0, 120.0]]).softmax(-1)  # expect: underflow "log_softmax"
print(F.nll_loss(p.log(), torch.tensor([0])))

# Too small for float64 as well.
kernel = torch.tensor([-900.0, -1000.0]).exp()  # expect: underflow "NaN"
print(kernel / kernel.sum())

rows = torch.tensor([[3.0, 4.0], [0.0, 0.0]]).half()
lengths = rows.norm(dim=1, keepdim=True) + 1e-8  # expect: underflow "The 1e-8 in `add`"
print(rows / lengths)
print(F.normalize(rows))  # expect: underflow "1e-12"

doses = torch.tensor([1e-9, 2e-9]).half()  # expect: underflow "2e-9"
print(doses.float() * 1e9)

w = torch.ones(4, dtype=torch.float16, requires_grad=True)
wide = w.float()  # expect: underflow "backward" "GradScaler"
(wide.sum() * 1e-9).backward()
print(w.grad)
