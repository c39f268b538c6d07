"""Light mode over a hundred million launches, which end in a fault."""

import json
import subprocess
import sys
import time
from pathlib import Path

from contest import MEGABYTE

LAUNCHES = 100_000_000
FAULTING_TAG = -345


def measure_long_run(kerntap: Path, trace: Path) -> None:
    program = [sys.executable, str(Path(__file__).parent / "programs/cupy_long_run.py")]
    command = [str(kerntap), "run", "--light", "-o", str(trace), "--", *program, str(LAUNCHES)]
    done = subprocess.run(command, capture_output=True, text=True)
    print(done.stderr[done.stderr.rfind(str(trace)) :])
    print(f"After each tenth of {LAUNCHES:,} launches in light mode, in MB:")
    columns = zip(*(line.split() for line in done.stdout.splitlines()), strict=True)
    for title, sizes in zip(("resident memory", "trace"), columns, strict=True):
        print(f"  {title}:", *(f"{int(size) / MEGABYTE:.1f}" for size in sizes))

    start = time.perf_counter()
    output = subprocess.check_output([kerntap, "blame", trace, "--format", "json"])
    seconds = time.perf_counter() - start
    suspects = json.loads(output)["suspects"]
    tags = [int(suspect["args"][0]["value"][6:].replace(" ", "")[:4], 16) for suspect in suspects]
    guilty = int.from_bytes(FAULTING_TAG.to_bytes(2, "little", signed=True), "big")
    if guilty not in tags or any(suspect["site"] is None for suspect in suspects):
        raise SystemExit(f"the suspects lack the faulting launch, or their lines: {suspects}")
    print(f"  blame names {len(suspects)} suspects with their lines, in {seconds:.1f} s")
