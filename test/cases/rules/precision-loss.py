import torch
import torch.nn.functional as F

torch.manual_seed(0)

# Cancellation
readings = 10_000 + torch.randn(64)
mean_of_squares = (readings * readings).mean()
variance = mean_of_squares - readings.mean() ** 2  # expect: precision-loss "Cancellation" "`var`"
print(variance)

angles = torch.tensor([1e-4, 2e-4, 3e-4])
print((1 - torch.cos(angles)) / angles**2)  # expect: precision-loss "sin(x / 2)"

rates = torch.tensor([1e-8, 2e-8, 3e-8])
print(torch.log(1 + rates))  # expect: precision-loss "log1p"
print(torch.exp(rates) - 1)  # expect: precision-loss "expm1"

points = torch.linspace(1, 2, 5)
slope = (torch.sin(points + 1e-7) - torch.sin(points)) / 1e-7  # expect: precision-loss
print((slope - points.cos()).abs().max())

places = 5_000 + torch.rand(8, 2)
norms = places.pow(2).sum(1)
squared = norms[:, None] + norms[None] - 2 * places @ places.T  # expect: precision-loss
print(squared.argmin(1))

fused = torch.addmm(norms[:, None] + norms, places, places.T, alpha=-2)  # expect: precision-loss
print(fused)

for point in points[:3]:
    print(((point + 1e-7).exp() - (point - 1e-7).exp()) / 2e-7)  # expect: precision-loss

# Merged values
ids = torch.tensor([123_456_789, 987_654_321])
packed = ids.float()  # expect: precision-loss "987,654,336"
print(packed.long())

groups = torch.tensor([300, 301, 302]).bfloat16()  # expect: precision-loss "became 2"
print((groups[:, None] == groups).sum())

positions = torch.arange(2040, 2060, dtype=torch.float16)  # expect: precision-loss "2 apart"
print(positions.sin())

clock = 1.7e9 + torch.arange(8, dtype=torch.float64) / 4
narrow_clock = clock.float()  # expect: precision-loss "8 distinct values became 1"
print(narrow_clock - narrow_clock[0])

axis = 86_400 + torch.arange(16) * 1e-3  # expect: precision-loss "cannot tell"
print(axis.diff())

steps = torch.arange(1000.0, 1008.0)[:, None]
with torch.autocast("cpu", dtype=torch.bfloat16):
    phase = steps @ torch.ones(1, 2)  # expect: precision-loss "enabled=False"
print(phase.cos())

logged = torch.tensor([1700000001.0, 1700000002.0, 1700000003.0])  # expect: precision-loss "128 apart"
print(logged.diff())

# One update that the script looks for
weights = torch.ones(8, dtype=torch.float16)
earlier = weights.clone()
weights -= 1e-4  # expect: precision-loss "8 of 8"
print((weights != earlier).sum())

# Saturation
scores = torch.sigmoid(torch.tensor([18.0, 19.0, 25.0, 1.0]))  # expect: precision-loss "tie"
print(scores.argmax())

confidence = torch.sigmoid(torch.tensor([20.0, 0.5]))  # expect: precision-loss "logits"
print(F.binary_cross_entropy(confidence, torch.zeros(2)))

action = torch.tanh(torch.tensor([10.0, 0.5]))  # expect: precision-loss "saturation"
print(torch.log(1 - action.pow(2)))

with torch.inference_mode():
    relevance = F.linear(torch.tensor([[3.0], [5.0], [0.1], [4.0]]).half(), torch.tensor([[3.0]]).half())
    relevance = relevance.sigmoid()  # expect: precision-loss "tie"
    print(relevance.flatten().argsort(descending=True, stable=True))

    slots = torch.tensor([4097, 4099]).to(torch.float16)  # expect: precision-loss "4 apart"
    print(slots.long())

with torch.inference_mode():
    votes = torch.tensor([[11.0, 14.0, 1.0]]).half().sigmoid()  # expect: precision-loss "tie"
    print(votes.argsort(descending=True))

retention = torch.tensor([0.9999, 0.99, 0.9]).half()  # expect: precision-loss "exactly 1"
print(1 / (1 - retention.flip(0)).sqrt())

betas = torch.tensor([1e-4, 1e-3, 2e-2]).bfloat16()
kept = 1 - betas  # expect: precision-loss "distance from 1"
print((1 - kept.cumprod(0)).sqrt())

# A long sum in one op
counts = torch.zeros(1, 2, dtype=torch.bfloat16)
ones = torch.ones(400, 2, dtype=torch.bfloat16)
counts.index_put_((torch.zeros(400).long(),), ones, accumulate=True)  # expect: precision-loss "256" "400"
print(counts)
