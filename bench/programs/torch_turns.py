"""A contestant of bench/turns.py: torch_turns.py [profile|profile-stacks] SOCKET

For each name that it is sent, it times a short turn of that workload and answers in nanoseconds.
"""

import contextlib
import socket
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from transformers import LlamaConfig, LlamaForCausalLM


def training_step() -> Callable[[], None]:
    """A small Llama, whose step is bound by the host."""
    config = LlamaConfig(
        vocab_size=8000,
        hidden_size=512,
        intermediate_size=1376,
        num_hidden_layers=4,
        num_attention_heads=8,
    )
    model = LlamaForCausalLM(config).to("cuda", torch.bfloat16)
    optimizer = torch.optim.AdamW(model.parameters())
    tokens = torch.randint(8000, (4, 128), device="cuda")

    def step() -> None:
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def graph_replay() -> Callable[[], None]:
    """100 layers on one row, so that every kernel is tiny."""
    nn = torch.nn
    layers = [nn.Sequential(nn.LayerNorm(512), nn.Linear(512, 512), nn.GELU()) for _ in range(100)]
    model = nn.Sequential(*layers).to("cuda", torch.bfloat16)
    row = torch.rand(1, 512, device="cuda", dtype=torch.bfloat16)
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        model(row)
        with torch.cuda.graph(graph):
            model(row)
    kept = (model, row)  # The graph reads their memory.
    return lambda: kept and graph.replay()


def profiler() -> Any:
    if len(sys.argv) < 3:
        return contextlib.nullcontext()
    return torch.profiler.profile(with_stack=sys.argv[1] == "profile-stacks")


def time_turn(work: Callable[[], None], repeats: int) -> float:
    """The profiler's start and its processing at the end are not timed."""
    with profiler():
        work()
        torch.cuda.synchronize()
        begin_ns = time.perf_counter_ns()
        for _ in range(repeats):
            work()
        torch.cuda.synchronize()
        return (time.perf_counter_ns() - begin_ns) / repeats


def main() -> None:
    workloads = {"step": (training_step(), 3), "graph": (graph_replay(), 10)}
    for work, _ in workloads.values():
        for _ in range(50):  # The recorder's tables have then stopped growing.
            work()
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sys.argv[-1])
        for line in connection.makefile():
            connection.sendall(f"{time_turn(*workloads[line.strip()])}\n".encode())


if __name__ == "__main__":
    main()
