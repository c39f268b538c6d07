"""Collectives on one rank, with kernels of the program's own between them."""

from pathlib import Path

import torch
import torch.distributed as dist

store = Path("store").absolute()
device = torch.device("cuda", 0)
dist.init_process_group("nccl", f"file://{store}", rank=0, world_size=1, device_id=device)
values = torch.ones(1 << 20, device=device)
for _ in range(3):
    with torch.cuda.nvtx.range("step"):
        values = values.sin()
        dist.all_reduce(values)
        dist.all_gather_into_tensor(torch.empty_like(values), values)
values = values.cos()
torch.cuda.synchronize()
dist.destroy_process_group()
