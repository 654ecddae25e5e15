import torch

offsets = torch.tensor([-3, 1, 6])
table = torch.arange(10.0)

print(torch.fmod(offsets, 4))  # expect note: remainder-sign "gave -3 at [0]" "give 1"
print(table[offsets.fmod(4)])  # expect: remainder-sign "7 in place of 1"
cells = torch.div(offsets, 4, rounding_mode="trunc")  # expect: remainder-sign "give -1"
print(torch.bincount(cells + 1, minlength=3))

# The sign does not show in these.
print(table[offsets.fmod(10)], (offsets.fmod(4) + 4).fmod(4), offsets.abs().fmod(4), offsets % 4)

slots = offsets.fmod(8)  # expect error: remainder-sign
print(table.gather(0, slots))
