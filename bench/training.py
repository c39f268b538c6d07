"""What tracing costs a real PyTorch program, beside Nsight Systems and torch.profiler.

A step's time moves by a third from one start of a process to the next. So all contestants start
once, stay alive, and take short turns. A second untraced one shows the noise that remains.

Run by itself, it compares builds: training.py OLD/bin/kerntap NEW/bin/kerntap
"""

import argparse
import json
import random
import socket
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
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


def take_turns(
    entries: list[tuple[Contestant, list[str]]],
    scratch: Path,
    rounds: int,
    prepare: Callable[[Resident], None] = lambda _: None,
) -> None:
    """Each entry is a contestant, and the mode that its program is given."""
    residents = [
        Resident(contestant, scratch / f"{number}.socket", *mode)
        for number, (contestant, mode) in enumerate(entries)
    ]
    for resident in residents:
        resident.wait_until_ready()
    with ThreadPoolExecutor(len(residents)) as pool:
        list(pool.map(prepare, residents))
    shuffler = random.Random(0)
    for _ in range(rounds):
        for resident in shuffler.sample(residents, len(residents)):
            resident.contestant.samples.append({key: resident.take_turn(key) for key in WORKLOADS})
    for resident in residents:
        resident.channel.close()
    for resident in residents:
        resident.process.wait()


def pooled(name: str, copies: list[Contestant]) -> Contestant:
    """A contestant whose sample in each round is the mean of the copies' samples."""
    rounds = zip(*(copy.samples for copy in copies), strict=True)
    means = [{key: statistics.fmean(s[key] for s in each) for key in WORKLOADS} for each in rounds]
    return Contestant(name, [], samples=means)


def compare_builds(commands: list[Path], scratch: Path, rounds: int, copies: int) -> None:
    """Compares `kerntap` commands with the first. Copies of each even out the luck of a start."""
    groups = [
        [
            Contestant(str(command), [command, "run", "--quiet", "-o", trace, "--"])
            for trace in (scratch / f"trace{number}-{copy}" for copy in range(copies))
        ]
        for number, command in enumerate(commands)
    ]
    untraced = [Contestant("untraced", []) for _ in range(2)]
    take_turns([(one, []) for group in [untraced, *groups] for one in group], scratch, rounds)
    baseline = pooled(groups[0][0].name, groups[0])
    for key, title in WORKLOADS.items():
        print(f"{title}, in ms for each copy:")
        for group in [untraced, *groups]:
            times = " ".join(f"{one.median(key) / 1e6:.3f}" for one in group)
            print(f"  {group[0].name}: {times}; {ratio(pooled('', group), baseline, key)}")


def nsight_systems(nsys: str, output: Path) -> list[str | Path]:
    options = ["-t", "cuda", "-s", "none", "--cpuctxsw", "none", "--cuda-graph-trace", "node"]
    return [nsys, "profile", *options, "-o", output]


def measure_overhead(
    build: Path, scratch: Path, rounds: int, copies: int, nsys: str | None
) -> None:
    """The two modes against their floors. Copies of each even out the luck of a start."""
    kerntap = build / "bin/kerntap"
    records, switched = "CUPTI's records alone", "kerntap --light, after `kerntap time`"

    def run(*flags: str) -> Callable[[Path], list[str | Path]]:
        return lambda trace: [kerntap, "run", "--quiet", *flags, "-o", trace, "--"]

    commands: dict[str, Callable[[Path], list[str | Path]]] = {
        "untraced": lambda _: [],
        "kerntap --light": run("--light"),
        switched: run("--light"),
        records: lambda _: ["env", f"CUDA_INJECTION64_PATH={build}/bench/libbare_cupti.so"],
        "kerntap": run(),
    }
    if nsys:
        commands["Nsight Systems"] = lambda output: nsight_systems(nsys, output)
    groups = {
        name: [Contestant(name, command(scratch / f"{number}-{copy}")) for copy in range(copies)]
        for number, (name, command) in enumerate(commands.items())
    }

    def switch(resident: Resident) -> None:
        if resident.contestant.name == switched:
            trace = resident.contestant.command[-2]
            words = [str(kerntap), "time", str(trace), "--seconds", "0.1", "-o", f"{trace}-timed"]
            with subprocess.Popen(words, stdout=subprocess.DEVNULL) as timer:
                while timer.poll() is None:
                    for key in WORKLOADS:
                        resident.take_turn(key)
            if timer.returncode != 0:
                raise SystemExit("`kerntap time` failed")

    take_turns([(one, []) for group in groups.values() for one in group], scratch, rounds, switch)
    for key, title in WORKLOADS.items():
        print(f"{title}, in ms for each copy:")
        for name, group in groups.items():
            times = " ".join(f"{one.median(key) / 1e6:.3f}" for one in group)
            baselines = ["untraced", *([records] if name in ("kerntap", "Nsight Systems") else [])]
            ratios = [ratio(pooled(name, group), pooled(b, groups[b]), key) for b in baselines]
            print(f"  {name}: {times}; {'; '.join(ratios)}")
    check_trace(kerntap, Path(groups["kerntap"][0].command[-2]), has_lines=True)


def measure_training(build: Path, scratch: Path, rounds: int, nsys: str | None) -> None:
    kerntap = build / "bin/kerntap"
    bare_cupti = build / "bench/libbare_cupti.so"
    entries: list[tuple[Contestant, list[str]]] = [
        (Contestant("untraced", []), []),
        (Contestant("untraced again", []), []),
        (Contestant("CUPTI's records alone", ["env", f"CUDA_INJECTION64_PATH={bare_cupti}"]), []),
        (Contestant("torch.profiler", []), ["profile"]),
        (Contestant("torch.profiler with stacks", []), ["profile-stacks"]),
    ]
    traces = [scratch / f"trace{''.join(flags)}" for flags in FLAGS]
    for flags, trace in zip(FLAGS, traces, strict=True):
        command: list[str | Path] = [kerntap, "run", "--quiet", "-o", trace, *flags, "--"]
        entries.append((Contestant(" ".join(["kerntap", *flags]), command), []))
    if nsys:
        entries.append((Contestant("Nsight Systems", nsight_systems(nsys, scratch / "peer")), []))

    take_turns(entries, scratch, rounds)
    untraced = entries[0][0]
    for key, title in WORKLOADS.items():
        print(f"{title}: {untraced.median(key) / 1e6:.2f} ms untraced")
        for contestant, _ in entries[1:]:
            print(f"  {contestant.name}: {ratio(contestant, untraced, key)}")
    for flags, trace in zip(FLAGS, traces, strict=True):
        check_trace(kerntap, trace, "--no-lines" not in flags)


def main() -> None:
    parser = argparse.ArgumentParser(description=compare_builds.__doc__)
    parser.add_argument("commands", nargs="+", type=Path)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--copies", type=int, default=4)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare_builds(options.commands, Path(scratch), options.rounds, options.copies)


if __name__ == "__main__":
    main()
