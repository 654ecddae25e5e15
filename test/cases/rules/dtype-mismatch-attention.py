import torch
import torch.nn.functional as F

queries = torch.ones(1, 2, 4, 8, dtype=torch.bfloat16)
keys = queries.float()  # expect error: dtype-mismatch "`rotated` is float32" "an argument is bfloat16"
rotated = -keys
F.scaled_dot_product_attention(queries * 2, rotated, queries)
