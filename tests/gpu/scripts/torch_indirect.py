"""Launches that are far from their lines: in a graph, under torch.compile and on other threads."""

import threading

import torch
from torch.cuda import nvtx

x = torch.rand(256, 256, device="cuda")
layer = torch.nn.Linear(256, 256).cuda()


def captured():
    with torch.no_grad():
        hidden = layer(x)  # captured product
        return hidden.tanh()  # captured tanh


captured()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    captured()
with nvtx.range("replay"):
    graph.replay()


@torch.compile
def compiled(inputs):
    return layer(inputs).sin().cos().sum()


for name in ("compiling", "compiled"):
    with nvtx.range(name):
        loss = compiled(x)  # compiled call
        loss.backward()  # compiled backward
print(loss.item())

both_ready = threading.Barrier(2)


def train_sine():
    with nvtx.range("sine"):
        both_ready.wait()
        for _ in range(200):
            x.detach().requires_grad_().sin().sum().backward()  # sine


def train_tangent():
    with nvtx.range("tangent"):
        both_ready.wait()
        for _ in range(200):
            x.detach().requires_grad_().tan().sum().backward()  # tangent


threads = [threading.Thread(target=train) for train in (train_sine, train_tangent)]
threads.append(threading.Thread(target=lambda: [x.erf() for _ in range(200)]))  # bystander
with nvtx.range("main"):
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
