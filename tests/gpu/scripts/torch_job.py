"""Trains and replays a graph until a line comes in. Then host and device each count the steps."""

import select
import sys

import torch
from torch import nn

model = nn.Sequential(nn.Linear(256, 512), nn.GELU(), nn.Linear(512, 10)).cuda()
optimizer = torch.optim.AdamW(model.parameters())
inputs = torch.randn(64, 256, device="cuda")
wave = torch.ones(16, device="cuda").sin()
replays = torch.zeros(1, dtype=torch.int64, device="cuda")
square = torch.rand(48, 48, device="cuda", dtype=torch.float64)
square @ square
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    for _ in range(20):
        wave.sin_()
    square @ square
    replays += 1

steps = 0
while not select.select([sys.stdin], [], [], 0)[0]:
    loss = model(inputs).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    graph.replay()
    loss.item()
    steps += 1
    if steps == 50:
        print("running", flush=True)
print(steps, replays.item())
