"""Trains ResNet-50 in bf16, with cuDNN's autotuning. An argument sets the batch's size."""

import sys

from step_timer import time_steps

# isort: split
import torch
import torchvision

torch.backends.cudnn.benchmark = True
model = torchvision.models.resnet50().cuda().to(memory_format=torch.channels_last)
optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
batch = int(sys.argv[1]) if len(sys.argv) > 1 else 192
images = torch.randn(batch, 3, 224, 224, device="cuda").to(memory_format=torch.channels_last)
labels = torch.randint(1000, (len(images),), device="cuda")


def step():
    with torch.autocast("cuda", torch.bfloat16):
        loss = torch.nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()


time_steps(step, torch.cuda.synchronize, 20)
