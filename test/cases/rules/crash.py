import torch

times = torch.zeros(2_000_000, dtype=torch.float64)
gaps = times.unsqueeze(1) - times  # expect error: crash "Out of memory" "[2000000, 2000000]" "32,000 GB"
