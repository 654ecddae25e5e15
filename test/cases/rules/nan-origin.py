import numpy as np
import torch
import torch.nn.functional as F

torch.manual_seed(0)

table = torch.tensor([[1.0, 5.0], [2.0, 5.0]])
scaled = (table - table.mean(0)) / table.std(0)  # expect: nan-origin "from 0 and 0 at [0, 1]"
print(scaled.sum().item())

p = torch.tensor([0.5, 0.5, 0.0])
logs = p.log()  # expect: nan-origin "-inf from 0" "into NaN"
print(-(p * logs).sum())

rates = torch.ones(2) / torch.tensor([2.0, 0.0])  # expect: nan-origin "divisor is 0"
print(rates.mean())

print(torch.ones(1).std())  # expect: nan-origin "one less"
print(p[p > 1].mean())  # expect: nan-origin "no elements"
print(torch.tensor([-8.0, 8.0]) ** (1 / 3))  # expect: nan-origin "from -8"
print(F.cross_entropy(table, torch.tensor([-100, -100])))  # expect: nan-origin "ignored"

bias = (1 - torch.tensor([1.0, 0.0])) * float("-inf")  # expect: nan-origin "0 times"
print(bias.softmax(0).isnan().any().item())

scores = table.masked_fill(table[:, :1] > torch.tensor([1.5, 1.5]), float("-inf"))
print(scores.softmax(-1))  # expect: nan-origin "masked" "writes the infinities"

# The result holds no NaN, only the wrong index.
vectors = torch.tensor([[1.0, 0.0], [0.0, 0.0]])
units = vectors / vectors.norm(dim=1, keepdim=True)  # expect: nan-origin "argmax"
print((units @ vectors[0]).argmax().item())

x = torch.tensor([0.0, 2.0], requires_grad=True)
ratio = x.sin() / x  # expect: nan-origin "forward pass only"
torch.where(x == 0, 1.0, ratio).sum().backward()

angle = torch.tensor([1.0, 0.5], requires_grad=True)
angle.acos().sum().backward()  # expect: nan-origin "derivative of `acos`"

features = torch.from_numpy(np.array([[1.0, np.nan]], "float32"))  # expect: nan-origin "enters"
print(F.linear(features, table))

levels = torch.from_numpy(np.array([-np.inf, 1.0]))  # expect: nan-origin "comes with -inf"
print(levels - levels.mean())

banned = table.masked_fill(table > 4, float("-inf"))  # expect: nan-origin "`masked_fill` writes"
print(F.cross_entropy(banned, torch.tensor([0, 0]), label_smoothing=0.1))

labels = torch.tensor([1.0, float("nan")])
known = ~labels.isnan()
errors = (torch.zeros(2) - labels) ** 2
print((errors * known).sum())  # expect: nan-origin "past its mask"

chances = torch.tensor([-1.0, 4.0]).sqrt()  # expect error: nan-origin "ends the script"
torch.multinomial(chances, 1)
