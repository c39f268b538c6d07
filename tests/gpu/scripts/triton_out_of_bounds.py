"""The third launch of a Triton kernel reads far out of bounds."""

import torch
import triton
import triton.language as tl


@triton.jit
def gather(source, indices, out, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    values = tl.load(source + tl.load(indices + at))  # out of bounds
    tl.store(out + at, values)


source = torch.arange(1024.0, device="cuda")
out = torch.empty_like(source)
for turn in range(4):
    indices = torch.arange(1024, device="cuda").flip(0)
    if turn == 2:
        indices[700] = 1 << 38
    gather[(4,)](source, indices, out, block=256)
print(out.sum().item())
