"""Three specializations of one Triton kernel. They are launched 1, 2 and 3 times, and then once
more each in a graph."""

import torch
import triton
import triton.language as tl


@triton.jit
def scale(x, factor: tl.constexpr):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(x + at, tl.load(x + at) * factor)


FACTORS = (3.0, 5.0, 7.0)
values = torch.ones(1 << 20, device="cuda")
for times, factor in enumerate(FACTORS, 1):
    for _ in range(times):
        scale[(4096,)](values, factor)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    for factor in FACTORS:
        scale[(4096,)](values, factor)
graph.replay()
torch.cuda.synchronize()
