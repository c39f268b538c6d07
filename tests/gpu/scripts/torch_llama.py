"""Trains a small Llama. With "profile", it prints torch.profiler's count of one step's kernels for
each pair of an outermost and an innermost operator."""

import json
import sys
from collections import Counter

import torch
from torch.autograd import DeviceType
from transformers import LlamaConfig, LlamaForCausalLM

torch.manual_seed(0)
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


def step():
    loss = model(tokens, labels=tokens).loss  # forward
    with torch.cuda.nvtx.range("backward"):
        loss.backward()  # backward
    optimizer.step()  # optimizer
    optimizer.zero_grad()


def operators_around(event):
    """Outermost first. A backward node's event is named after the engine's function."""
    names = []
    while event is not None:
        if "::" in event.name and event.name != "torch::autograd::AccumulateGrad":
            names.insert(0, event.name.removeprefix("autograd::engine::evaluate_function: "))
        event = event.cpu_parent
    return names


for _ in range(2):
    step()
if "profile" in sys.argv:
    with torch.profiler.profile() as profile:
        step()
        torch.cuda.synchronize()
    # The profiler lists copies and fills among an operator's kernels. It also lists a kernel again
    # under any event of its own that falls inside the operator, such as a request for a buffer.
    on_gpu = {event.name for event in profile.events() if event.device_type == DeviceType.CUDA}
    kernels = {name for name in on_gpu if not name.startswith(("Memcpy", "Memset"))}
    counts = Counter()
    for event in profile.events():
        if "::" in event.name and (names := operators_around(event)):
            counts[f"{names[0]} {names[-1]}"] += sum(one.name in kernels for one in event.kernels)
    print(json.dumps(+counts))
else:
    with torch.cuda.nvtx.range("step"):
        step()
