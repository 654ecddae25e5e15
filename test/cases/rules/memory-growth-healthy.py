import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(1, 256), nn.Tanh(), nn.Linear(256, 1))
x = torch.ones(256, 1)
turns = range(7)

dataset = [x.repeat(1, 256) for _ in turns]
features, mean = [], 0
for _ in turns:
    hidden = model[:2](x)
    features.append(hidden.detach())
    mean = mean + model[2](hidden).mean().detach()
    print(features[-1][0, 0].item())

cache = torch.zeros(0, 256)
with torch.no_grad():
    for _ in turns:
        cache = torch.cat([cache, model[0](x)[:1]])

sum(model(x).mean() for _ in turns).backward()

gain = torch.ones(256, requires_grad=True)
state = torch.zeros(256, 256)
for _ in turns:
    state = (state * gain + x).tanh()
state.mean().backward()

layers = [torch.ones(8, 8, requires_grad=True) for _ in turns]
tokens = torch.zeros(8192, 8)
for weight in layers:
    tokens = tokens.sin() @ weight

taps = []
hook = model[1].register_forward_hook(lambda module, inputs, output: taps.append(output.detach()))
for _ in turns:
    model(x).sum().backward()
hook.remove()
model[1].register_forward_hook(lambda module, inputs, output: taps.append(output))
with torch.no_grad():
    for _ in turns:
        model(x)

adapted = torch.ones(256, 256, requires_grad=True)
for _ in turns:
    (slope,) = torch.autograd.grad((adapted * adapted).tanh().mean(), adapted, create_graph=True)
    adapted = adapted - slope
adapted.mean().backward()
