"""Kernels that reach their memory in unusual ways. Each line's comment names it for a test."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def through_tensor_map(source, target):
    at = [tl.program_id(0) * 64, 0]
    target.store(at, source.load(at) * 2)


torch.manual_seed(0)
systems = torch.randn(200, 8, 8, device="cuda").triu() + 4 * torch.eye(8, device="cuda")
sides = torch.randn(200, 8, 3, device="cuda")
solved = torch.linalg.solve_triangular(systems, sides, upper=True)  # batched

large = torch.randn(30_000_000, device="cuda")
large.cos_()  # large

matrix = torch.randn(512, 64, device="cuda")
doubled = torch.empty_like(matrix)
if torch.cuda.get_device_capability() >= (9, 0):
    maps = [TensorDescriptor.from_tensor(one, [64, 64]) for one in (matrix, doubled)]
    through_tensor_map[(8,)](*maps)  # tensor map

layer = torch.nn.Linear(64, 64).cuda().requires_grad_(False)
layer(matrix).softmax(1)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    matrix.add_(layer(matrix).softmax(1))  # graph
for _ in range(3):
    graph.replay()
print([one.double().sum().item() for one in (solved, large, matrix)])
