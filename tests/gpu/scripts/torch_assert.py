"""An index out of range, with many sound launches before and behind it."""

import torch

table = torch.rand(100, 16, device="cuda")
rows = torch.tensor([1, 2, 1000], device="cuda")
for _ in range(200):
    table = table.tanh() + 1
with torch.cuda.nvtx.range("lookup"):
    found = table[rows]
for _ in range(200):
    table = table.tanh() + 1
print(found.sum().item())
