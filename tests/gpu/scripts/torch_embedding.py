"""An embedding's index is out of range. The error surfaces many launches later."""

import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = torch.nn.Embedding(1000, 256)
        self.layers = torch.nn.Sequential(*(torch.nn.Linear(256, 256) for _ in range(8)))

    def forward(self, tokens):
        hidden = self.embed(tokens)  # embedding
        return self.layers(hidden)


model = Model().cuda()
batches = torch.randint(1000, (5, 4, 64))
batches[3, 2, 7] = 1000
for batch in batches.cuda():
    loss = model(batch).square().mean()
    loss.backward()
    print(loss.item())
