"""A model's training steps, then two products timed by CUDA events. It prints their flop/s."""

import json

import torch

torch.manual_seed(0)
layers = [torch.nn.Linear(1024, 4096), torch.nn.GELU(), torch.nn.Linear(4096, 512, bias=False)]
model = torch.nn.Sequential(*layers).to("cuda", torch.bfloat16)
batch = torch.randn(2048, 1024, device="cuda", dtype=torch.bfloat16)
for _ in range(3):
    with torch.cuda.nvtx.range("step"):
        model(batch).sum().backward()

queries = torch.randn(6, 96, 32, device="cuda")
torch.bmm(queries, queries.mT)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    torch.bmm(queries, queries.mT)
for _ in range(4):
    graph.replay()

rates = {}
for name, kind, (m, n, k) in [
    ("bf16", torch.bfloat16, (8192, 6144, 4096)),
    ("f32", torch.float32, (4096, 3072, 2048)),
]:
    a, b = (torch.randn(shape, device="cuda", dtype=kind) for shape in ((m, k), (k, n)))
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    product = torch.empty(m, n, device="cuda", dtype=kind)
    torch.cuda.profiler.stop()  # Both then time the same calls, and neither the first.
    torch.mm(a, b, out=product)
    torch.cuda.profiler.start()
    start.record()
    for _ in range(20):
        torch.mm(a, b, out=product)
    end.record()
    end.synchronize()
    rates[name] = 20 * 2 * m * n * k / (start.elapsed_time(end) / 1000)
print(json.dumps(rates))
