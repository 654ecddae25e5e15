import torch
import torch.nn.functional as F

torch.manual_seed(0)
x = torch.randn(4, 8)

# One mask for every time step, and one preview noise for every strength, are fixed on purpose.
state, average = torch.ones(8), torch.zeros(8)
private = torch.Generator()
for strength in range(4):
    state = state.tanh() * torch.rand(8, generator=private.manual_seed(5))
    average = average + (strength * torch.randn(8, generator=private.manual_seed(6))).tanh()
print(state, average)


class Recomputed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, t):
        ctx.save_for_backward(t)
        ctx.state = torch.get_rng_state()
        return F.dropout(t.sin())

    @staticmethod
    def backward(ctx, grad):
        with torch.enable_grad(), torch.random.fork_rng(devices=[]):
            torch.set_rng_state(ctx.state)
            t = ctx.saved_tensors[0].detach().requires_grad_()
            again = F.dropout(t.sin())
        return torch.autograd.grad(again, t, grad)


Recomputed.apply(torch.randn(8, requires_grad=True)).sum().backward()

saved = torch.get_rng_state()
coupled = x + F.dropout(x.flip(0))
torch.set_rng_state(saved)
torch.testing.assert_close(coupled - F.dropout(x.flip(0)), x)

# Two masks on one batch are meant to differ.
print((F.dropout(x) - F.dropout(x)).square().mean())
