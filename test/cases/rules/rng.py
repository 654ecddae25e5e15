import torch
import torch.nn.functional as F

torch.manual_seed(0)
x = torch.randn(4, 8)

walk = torch.zeros(8)
private = torch.Generator()
for _ in range(4):
    private.manual_seed(5)  # expect: rng-reused "at every turn"
    walk = walk + 0.1 * torch.randn(8, generator=private)
print(walk)


class Recomputed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, t):
        ctx.save_for_backward(t)
        return F.dropout(t.sin())

    @staticmethod
    def backward(ctx, grad):
        with torch.enable_grad():
            t = ctx.saved_tensors[0].detach().requires_grad_()
            again = F.dropout(t.sin())  # expect: rng-not-restored "gradients"
        return torch.autograd.grad(again, t, grad)


Recomputed.apply(torch.randn(8, requires_grad=True)).sum().backward()

coupled = x + F.dropout(x.flip(0))
restored = coupled - F.dropout(x.flip(0))  # expect error: rng-not-restored "does not undo"
torch.testing.assert_close(restored, x)
