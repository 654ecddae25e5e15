import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

head = nn.Linear(3, 1)
inputs, wanted = torch.ones(4, 3), torch.zeros(4, 1)

for _ in range(2):
    with torch.autocast("cpu", dtype=torch.bfloat16):
        guess = head(inputs)
    F.l1_loss(guess, wanted)  # expect: dtype-mismatch "`l1_loss`" "autocast on line 11"

measured = torch.from_numpy(np.ones((4, 1)))
F.mse_loss(head(inputs), measured)  # expect: dtype-mismatch "`target` (`measured`) is float64"

# The convolution's own check raises, before any op.
image = torch.from_numpy(np.zeros((5, 5, 3), np.uint8))  # expect error: dtype-mismatch "`input` (`batch`) is uint8" "`Conv2d` on line 20"
batch = image.permute(2, 0, 1).unsqueeze(0)
nn.Conv2d(3, 2, 3)(batch)
