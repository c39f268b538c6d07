"""Triton kernels with parameters of every kind, by themselves and through torch.compile.

With "overflow", one kernel writes far outside its tensor instead.
"""

import sys

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def scale(x_ptr, unused, n, stride, factor, negate, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    where = x_ptr + at.to(tl.int64) * stride
    tl.store(where, tl.where(negate, -factor, factor), mask=at < n)


@triton.jit
def first_tile(source, target):
    target.store([0, 0], source.load([0, 0]))


def with_own_kernel(x):
    y = x.sin()
    scale[(4,)](y, None, 999, 1, 3.0, False, block=256)
    return y.cos()


x = torch.zeros(1000, device="cuda")
if "overflow" in sys.argv:
    scale[(4,)](x, None, 1000, 2**28, 0.5, False, block=256)  # The faulting launch.
    torch.cuda.synchronize()
scale[(4,)](x, None, 1000, 1, 0.5, True, block=256)
scale[(4,)](x[8:], None, 1, 2, 0.25, False, block=256)
if torch.cuda.get_device_capability() >= (9, 0):
    tiles = [torch.zeros(64, 32, device="cuda") for _ in range(2)]
    first_tile[(1,)](*(TensorDescriptor.from_tensor(tile, [32, 32]) for tile in tiles))
print(torch.compile(with_own_kernel)(x).sum().item())
