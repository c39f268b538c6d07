"""Runs each case in a range of its name, and prints what PyTorch's flop counter says of each."""

import json

import torch
import torchvision
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode


def tensor(*sizes, **options):
    return torch.rand(*sizes, device="cuda", dtype=torch.bfloat16, **options)


resnet = torchvision.models.resnet50().to("cuda", torch.bfloat16)
images = tensor(16, 3, 224, 224)
project = torch.nn.Linear(512, 3 * 512).to("cuda", torch.bfloat16)
words = tensor(4, 256, 512)
upsample = torch.nn.ConvTranspose2d(16, 24, 4, stride=2).to("cuda", torch.bfloat16)
small = tensor(2, 16, 20, 20, requires_grad=True)


def attention(backend):
    query, key, value = project(words).view(4, 256, 3, 8, 64).permute(2, 0, 3, 1, 4)
    with sdpa_kernel(backend):
        return functional.scaled_dot_product_attention(query, key, value, is_causal=True)


CASES = {
    "resnet": lambda: resnet(images),
    "transposed": lambda: upsample(small),
    "flash": lambda: attention(SDPBackend.FLASH_ATTENTION),
    "efficient": lambda: attention(SDPBackend.EFFICIENT_ATTENTION),
    "cudnn": lambda: attention(SDPBackend.CUDNN_ATTENTION),
    "math": lambda: attention(SDPBackend.MATH),
}
counted = {}
for name, case in CASES.items():
    with FlopCounterMode(display=False) as counter:
        case().sum().backward()
    counted[name] = counter.get_total_flops()
    with torch.cuda.nvtx.range(name):
        case().sum().backward()
print(json.dumps(counted))

matrix, row, out = tensor(1000, 1000), tensor(1000), tensor(1000, 1000)
with torch.cuda.nvtx.range("bytes"):
    matrix + row
    matrix * matrix
    torch.sub(matrix, row, out=out)
    matrix.add_(1)
    matrix.gt(0)
    matrix.float()
    matrix.T.contiguous()
    matrix.softmax(1)
    torch._foreach_mul_([matrix, out], 2)
