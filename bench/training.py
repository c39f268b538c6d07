"""What kerntap's options cost a real PyTorch program, beside Nsight Systems and torch.profiler.

Run by itself, it compares builds: training.py OLD/bin/kerntap NEW/bin/kerntap
"""

import argparse
import sys
import tempfile
from pathlib import Path

from contest import Contestant, ratio
from overhead import Command, check_report, nsight_systems, report_of
from turns import pooled, take_turns

PROGRAM: Command = [sys.executable, Path(__file__).parent / "programs/torch_turns.py"]
WORKLOADS = {"step": "A training step of a small Llama", "graph": "A replay of a CUDA graph"}
FLAGS = [["--no-lines"], [], ["--stacks"], ["--shapes"]]


def compare_builds(commands: list[Path], scratch: Path, rounds: int, copies: int) -> None:
    """Compares `kerntap` commands with the first. Copies of each even out the luck of a start."""
    groups = [
        [
            Contestant(str(command), [command, "run", "--quiet", "-o", trace, "--", *PROGRAM])
            for trace in (scratch / f"trace{number}-{copy}" for copy in range(copies))
        ]
        for number, command in enumerate(commands)
    ]
    untraced = [Contestant("untraced", PROGRAM) for _ in range(2)]
    take_turns([one for group in [untraced, *groups] for one in group], WORKLOADS, scratch, rounds)
    for key, title in WORKLOADS.items():
        print(f"{title}, in ms for each copy:")
        for group in [untraced, *groups]:
            times = " ".join(f"{one.median(key) / 1e6:.3f}" for one in group)
            print(f"  {group[0].name}: {times}; {ratio(pooled(group), pooled(groups[0]), key)}")


def measure_training(build: Path, scratch: Path, rounds: int, nsys: str | None) -> None:
    """A second untraced contestant shows how much two processes differ by chance."""
    kerntap = build / "bin/kerntap"
    untraced = Contestant("untraced", PROGRAM)
    others = [
        Contestant("untraced again", PROGRAM),
        Contestant("torch.profiler", [*PROGRAM, "profile"]),
        Contestant("torch.profiler with stacks", [*PROGRAM, "profile-stacks"]),
    ]
    traces = [scratch / f"trace{''.join(flags)}" for flags in FLAGS]
    for flags, trace in zip(FLAGS, traces, strict=True):
        command: Command = [kerntap, "run", "--quiet", "-o", trace, *flags, "--", *PROGRAM]
        others.append(Contestant(" ".join(["kerntap", *flags]), command))
    if nsys:
        command = [*nsight_systems(nsys, scratch / "peer"), *PROGRAM]
        others.append(Contestant("Nsight Systems", command))

    take_turns([untraced, *others], WORKLOADS, scratch, rounds)
    for key, title in WORKLOADS.items():
        print(f"{title}: {untraced.median(key) / 1e6:.2f} ms untraced")
        for contestant in others:
            print(f"  {contestant.name}: {ratio(contestant, untraced, key)}")
    for flags, trace in zip(FLAGS, traces, strict=True):
        check_report(report_of(kerntap, trace), "--no-lines" not in flags)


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
