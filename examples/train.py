"""Trains a small Transformer on random tokens, on a GPU if there is one: train.py [STEPS]"""

import sys

import torch
from torch import Tensor, nn
from torch.nn import functional

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WIDTH, HEADS, WORDS = (1024, 16, 32_000) if DEVICE == "cuda" else (64, 4, 500)
BATCH, LENGTH = (8, 1024) if DEVICE == "cuda" else (2, 32)


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        qkv = self.qkv(self.norm1(x))
        q, k, v = qkv.view(BATCH, LENGTH, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        scores = q @ k.mT / q.size(-1) ** 0.5
        weights = scores.softmax(-1)
        mixed = (weights @ v).transpose(1, 2)
        x = x + self.out(mixed.flatten(2))
        hidden = self.up(self.norm2(x))
        return x + self.down(hidden.relu())


def main() -> None:
    layers = [nn.Embedding(WORDS, WIDTH), *(Block() for _ in range(6)), nn.Linear(WIDTH, WORDS)]
    model = nn.Sequential(*layers).to(DEVICE, torch.bfloat16 if DEVICE == "cuda" else None)
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 20):
        tokens = torch.randint(WORDS, (BATCH, LENGTH), device=DEVICE)
        logits = model(tokens).flatten(0, 1)
        loss = functional.cross_entropy(logits, tokens.flatten())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    print(f"loss {loss.item():.2f}")


if __name__ == "__main__":
    main()
