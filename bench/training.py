"""What tracing costs a real PyTorch program, beside Nsight Systems and torch.profiler.

A step's time moves by a third from one start of a process to the next. So all contestants start
once, stay alive, and take short turns. A second untraced one shows the noise that remains.
"""

import json
import random
import socket
import subprocess
import sys
from pathlib import Path

from contest import Contestant, ratio

WORKLOADS = {"step": "A training step of a small Llama", "graph": "A replay of a CUDA graph"}
FLAGS = [["--no-lines"], [], ["--stacks"], ["--shapes"]]
START_SECONDS = 300


class Resident:
    """A contestant that is running, and waits for its turns."""

    def __init__(self, contestant: Contestant, address: Path, *mode: str) -> None:
        self.contestant = contestant
        self.server = socket.create_server(str(address), family=socket.AF_UNIX)
        self.server.settimeout(START_SECONDS)
        script = Path(__file__).parent / "programs/torch_turns.py"
        self.process = subprocess.Popen(
            [*contestant.command, sys.executable, script, address, *mode],
            stdout=subprocess.DEVNULL,
        )

    def wait_until_ready(self) -> None:
        with self.server, self.server.accept()[0] as connection:
            self.channel = connection.makefile("rw")

    def take_turn(self, workload: str) -> float:
        print(workload, file=self.channel, flush=True)
        return float(self.channel.readline())


def check_trace(kerntap: Path, trace: Path, has_lines: bool) -> None:
    """A run counts only if it timed every launch, and knows the lines that it should."""
    command: list[str | Path] = [kerntap, "report", trace, "--format", "json"]
    report = json.loads(subprocess.check_output(command))
    coverage = min(report["line_coverage"], report["op_coverage"]) if has_lines else 1
    if report["unknown"] != 0 or coverage < 0.99:
        raise SystemExit(f"{trace} is not whole, so the figures above do not count")


def measure_training(build: Path, scratch: Path, rounds: int, nsys: str | None) -> None:
    kerntap = build / "bin/kerntap"
    bare_cupti = build / "bench/libbare_cupti.so"
    entries: list[tuple[Contestant, list[str]]] = [
        (Contestant("untraced", []), []),
        (Contestant("untraced again", []), []),
        (Contestant("bare CUPTI", ["env", f"CUDA_INJECTION64_PATH={bare_cupti}"]), []),
        (Contestant("torch.profiler", []), ["profile"]),
        (Contestant("torch.profiler with stacks", []), ["profile-stacks"]),
    ]
    traces = [scratch / f"trace{''.join(flags)}" for flags in FLAGS]
    for flags, trace in zip(FLAGS, traces, strict=True):
        command: list[str | Path] = [kerntap, "run", "--quiet", "-o", trace, *flags, "--"]
        entries.append((Contestant(" ".join(["kerntap", *flags]), command), []))
    if nsys:
        options = ["-t", "cuda", "-s", "none", "--cpuctxsw", "none", "--cuda-graph-trace", "node"]
        peer: list[str | Path] = [nsys, "profile", *options, "-o", scratch / "peer"]
        entries.append((Contestant("Nsight Systems", peer), []))

    residents = [
        Resident(contestant, scratch / f"{number}.socket", *mode)
        for number, (contestant, mode) in enumerate(entries)
    ]
    for resident in residents:
        resident.wait_until_ready()
    shuffler = random.Random(0)
    for _ in range(rounds):
        for resident in shuffler.sample(residents, len(residents)):
            resident.contestant.samples.append({key: resident.take_turn(key) for key in WORKLOADS})
    for resident in residents:
        resident.channel.close()
    for resident in residents:
        resident.process.wait()

    untraced = entries[0][0]
    for key, title in WORKLOADS.items():
        print(f"{title}: {untraced.median(key) / 1e6:.2f} ms untraced")
        for contestant, _ in entries[1:]:
            print(f"  {contestant.name}: {ratio(contestant, untraced, key)}")
    for flags, trace in zip(FLAGS, traces, strict=True):
        check_trace(kerntap, trace, "--no-lines" not in flags)
