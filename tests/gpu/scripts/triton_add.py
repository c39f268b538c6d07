"""Three launches of a Triton kernel. With "profile", two more under Proton."""

import json
import sys
from pathlib import Path

import torch
import triton
import triton.language as tl


@triton.jit
def add_one(x, count, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(x + at, tl.load(x + at, mask=at < count) + 1, mask=at < count)


def launch(times):
    for _ in range(times):
        add_one[(4,)](values, 1000, block=256)
    torch.cuda.synchronize()


values = torch.zeros(1000, device="cuda")
launch(3)
print(values.sum().item())
if "profile" in sys.argv:
    import triton.profiler as proton

    proton.start("proton")
    launch(2)
    proton.finalize()
    kernels = json.loads(Path("proton.hatchet").read_text())[0]["children"]
    print("profiled", sum(kernel["metrics"]["count"] for kernel in kernels))
