"""Measures the bytes that a launch of a real PyTorch program takes: trace_size.py KERNTAP...

It needs a GPU, PyTorch and Transformers. Several commands can be given, to compare them. The model
is a Llama with 4 layers, a hidden size of 512 and random weights, in bf16.
"""

import importlib
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from overhead import report_of

STEPS = 100
TOKENS = 256
VOCABULARY = 32_000


def llama(torch: Any) -> Any:
    transformers = importlib.import_module("transformers")
    config = transformers.LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=512,
        intermediate_size=1376,
        num_hidden_layers=4,
        num_attention_heads=8,
    )
    return transformers.LlamaForCausalLM(config).to("cuda", torch.bfloat16)


def train(torch: Any) -> None:
    model = llama(torch)
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(STEPS):
        tokens = torch.randint(VOCABULARY, (4, 128), device="cuda")
        model(input_ids=tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()


def decode(torch: Any) -> None:
    prompt = torch.randint(VOCABULARY, (1, 32), device="cuda")
    llama(torch).generate(prompt, min_new_tokens=TOKENS, max_new_tokens=TOKENS, do_sample=False)


PROGRAMS = {"train": train, "decode": decode}


def measure(kerntap: str, program: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        trace = Path(scratch, "trace")
        run = [kerntap, "run", "--quiet", "-o", str(trace), "--", sys.executable, __file__, program]
        subprocess.run(run, check=True)
        launches = report_of(kerntap, trace)["launches"]
        size = sum(file.stat().st_size for file in trace.iterdir())
    return f"{program}: {size / launches:.1f} bytes a launch, of {launches:,}, with {kerntap}"


def main() -> None:
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    if sys.argv[1] in PROGRAMS:
        torch = importlib.import_module("torch")
        PROGRAMS[sys.argv[1]](torch)
        torch.cuda.synchronize()
        return
    for program in PROGRAMS:
        for kerntap in sys.argv[1:]:
            print(measure(kerntap, program), flush=True)


if __name__ == "__main__":
    main()
