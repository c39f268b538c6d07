"""One training step of a small model. With "profile", a second one under torch.profiler."""

import sys
from collections import Counter

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(
    nn.Conv2d(3, 16, 3, padding=1),
    nn.BatchNorm2d(16),
    nn.ReLU(),
    nn.Flatten(2),
    nn.TransformerEncoderLayer(256, 4, 512, dropout=0.0, batch_first=True),
    nn.Flatten(),
    nn.Linear(16 * 256, 10),
).cuda()
optimizer = torch.optim.AdamW(model.parameters())
images = torch.randn(32, 3, 16, 16).cuda()
labels = torch.randint(10, (32,)).cuda()


def step():
    optimizer.zero_grad()
    with torch.cuda.nvtx.range("forward"), torch.autocast("cuda", torch.bfloat16):
        loss = nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    torch.cuda.synchronize()
    return loss.item()


print(f"loss {step():.3f}")
if "profile" in sys.argv:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        step()
    on_device = [event for event in profile.events() if event.device_type.name == "CUDA"]
    print(sorted(Counter(event.name for event in profile.events() if "cu" in event.name).items()))
    print(f"profiled {len(on_device)}")
