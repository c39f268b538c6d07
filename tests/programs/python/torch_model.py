"""Trains a small model on the device that its argument names, and prints its gradient."""

import sys

import torch
from torch.nn import functional

device = sys.argv[1]
torch.manual_seed(0)


class Project(torch.autograd.Function):
    @staticmethod
    def forward(context, x, weight):
        context.weight = weight
        return x @ weight  # custom forward

    @staticmethod
    def backward(context, gradient):
        return gradient @ context.weight.T, None  # custom backward


class Fail(torch.autograd.Function):
    @staticmethod
    def forward(_context, x):
        return x.clone()

    @staticmethod
    def backward(_context, _gradient):
        raise ValueError("failed on purpose")


x = torch.rand(40, 48, device=device, requires_grad=True)
first = torch.rand(56, 48, device=device, requires_grad=True)
second = torch.rand(56, 64, device=device, requires_grad=True)
fixed = torch.rand(64, 72, device=device)


def forward():
    hidden = functional.linear(x, first)  # linear
    hidden = torch.mm(hidden, second)  # product
    result = Project.apply(hidden, fixed)  # custom call
    result.register_hook(lambda gradient: gradient @ torch.eye(72, device=device))  # hook
    return result.sum()


try:
    Fail.apply(x).sum().backward()
except ValueError as error:
    print(error)
for _ in range(2):
    loss = forward()
    loss.backward()  # backward call
print(x.grad.sum().item())
