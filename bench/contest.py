"""Runs the contestants of a benchmark in turns, and compares them round by round."""

import json
import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

MEGABYTE = 1e6

Sample = dict[str, float]


@dataclass
class Contestant:
    """A command. The lines of JSON that it prints, and its wall time, make one sample."""

    name: str
    command: Sequence[str | Path]
    environment: dict[str, str] = field(default_factory=dict)
    #: Checks what the run left behind, and may add to its sample.
    inspect: Callable[[Sample], None] | None = None
    samples: list[Sample] = field(default_factory=list)

    def run(self) -> Sample:
        start = time.perf_counter()
        done = subprocess.run(
            self.command, env=os.environ | self.environment, capture_output=True, text=True
        )
        sample: Sample = {"seconds": time.perf_counter() - start}
        if done.returncode != 0:
            raise SystemExit(f"{self.name} exited with {done.returncode}:\n{done.stderr}")
        for line in done.stdout.splitlines():
            if line.startswith('{"'):
                sample |= json.loads(line)
        if self.inspect:
            self.inspect(sample)
        return sample

    def median(self, key: str) -> float:
        return statistics.median(sample[key] for sample in self.samples)


def compete(contestants: Sequence[Contestant], rounds: int) -> None:
    """One round to warm up, then `rounds` in which each runs once, in a shuffled order."""
    order = list(contestants)
    shuffler = random.Random(0)
    for contestant in order:
        contestant.run()
    for _ in range(rounds):
        shuffler.shuffle(order)
        for contestant in order:
            contestant.samples.append(contestant.run())


def spread(ratios: Sequence[float], baseline: str) -> str:
    """The median of the rounds' ratios, and their quartiles."""
    low, middle, high = statistics.quantiles(ratios, method="inclusive")
    return f"{middle:.3f}x {baseline} ({low:.3f} to {high:.3f})"


def ratio(contestant: Contestant, baseline: Contestant, key: str) -> str:
    pairs = zip(contestant.samples, baseline.samples, strict=True)
    return spread([a[key] / b[key] for a, b in pairs], baseline.name)
