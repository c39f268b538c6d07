"""Runs a dozen different kernels that each take 100 µs or more, twenty times over."""

import torch
from torch.nn import functional

torch.manual_seed(0)
rows = torch.randn(12288, 4096, device="cuda")
half = rows.bfloat16()
square = half[:4096].clone()
heads = torch.randn(8, 16, 2048, 64, device="cuda", dtype=torch.bfloat16)
images = torch.randn(64, 128, 56, 56, device="cuda", dtype=torch.bfloat16)
images = images.to(memory_format=torch.channels_last)
filters = torch.randn(256, 128, 3, 3, device="cuda", dtype=torch.bfloat16)
filters = filters.to(memory_format=torch.channels_last)
order = torch.randperm(len(rows), device="cuda")

for _ in range(20):
    functional.gelu(rows)
    rows.softmax(1)
    functional.layer_norm(rows, (4096,))
    rows.cumsum(1)
    rows.t().contiguous()
    rows.index_select(0, order)
    rows.topk(8)
    torch.mm(square, square)
    torch.mm(rows[:2048], rows[:2048].t())
    functional.scaled_dot_product_attention(heads, heads, heads)
    functional.conv2d(images, filters, padding=1)
    functional.max_pool2d(images, 3, 1)
torch.cuda.synchronize()
