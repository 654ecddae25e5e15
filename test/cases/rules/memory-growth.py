import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(1, 256), nn.Tanh(), nn.Linear(256, 1))
x = torch.ones(256, 1)
turns = range(7)

total = torch.zeros(())
for _ in turns:
    loss = model(x).mean()
    total += loss  # expect: memory-growth "after 6 turns" "float32[256, 256]" ".item()"

history = []
for _ in turns:
    output = model(x)
    history.append(output.mean())  # expect: memory-growth "runs no op"

gain = torch.ones(256, requires_grad=True)
state = torch.zeros(256, 256)
for _ in turns:
    mixed = state * gain + x
    state = mixed.tanh()  # expect: memory-growth "retain_graph"
    state.mean().backward(retain_graph=True)

firsts = []
with torch.no_grad():
    for _ in turns:
        hidden = model[0](x)
        firsts.append(hidden[0])  # expect: memory-growth "float32[256]" "clone"
print(torch.stack(firsts).shape)


class Net(nn.Module):
    def forward(self, inputs):
        wide = model[0](inputs)
        wide = wide.relu()
        return model[2](wide)


net, outputs = Net(), []
for _ in turns:
    outputs.append(net(x))  # expect: memory-growth "`relu` on line 37"

running = 0
for _ in turns:
    loss = model(x[:2]).mean()
    loss.backward()
    running += loss  # expect note: memory-growth "nodes"

taps = []
model[1].register_forward_hook(lambda module, inputs, output: taps.append(output))
for _ in turns:
    model(x).sum().backward()  # expect: memory-growth "hook"
