"""What capturing costs a program, how quickly a replay answers, and how true its times are."""

import json
import statistics
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contest import Contestant, Sample, compete, ratio
from overhead import Command
from turns import pooled, take_turns

#: The number of a launch that no benchmark reaches, so the choice stays open and keeps counting.
NEVER = 10**12
LEAST_COMPARED_NS = 100_000
LARGE_KERNELS = Path(__file__).parent / "programs/torch_large_kernels.py"


@dataclass
class Captures:
    build: Path
    scratch: Path
    rounds: int
    copies: int

    @property
    def kerntap(self) -> Path:
        return self.build / "bin/kerntap"

    def run(self, trace: str, *flags: str) -> Command:
        return [self.kerntap, "run", "--quiet", "--force", "-o", self.scratch / trace, *flags, "--"]

    def answer(self, *words: str | Path) -> Any:
        done = subprocess.run([self.kerntap, *words, "--format", "json"], capture_output=True)
        return json.loads(done.stdout)

    def other_launches(self, program: Command, workloads: Mapping[str, str]) -> None:
        """Times launches that are not captured, while a capture is still to come."""
        choices = {
            "plain tracing": [],
            "plain tracing again": [],
            "another kernel is chosen": ["--capture", "no_such_kernel"],
            "every launch is counted": ["--capture", f"*@{NEVER}"],
            "every launch's line is tested": ["--capture-line", "no_such_file.py:1"],
        }
        groups = [
            [
                Contestant(name, [*self.run(f"{number}-{copy}", *flags), *program])
                for copy in range(self.copies)
            ]
            for number, (name, flags) in enumerate(choices.items())
        ]
        take_turns([one for group in groups for one in group], workloads, self.scratch, self.rounds)
        for key, title in workloads.items():
            print(f"{title}, not captured: {pooled(groups[0]).median(key) / 1e3:.5g} µs traced")
            for group in groups[1:]:
                print(f"  {group[0].name}: {ratio(pooled(group), pooled(groups[0]), key)}")

    def replay_of(self, program: Path, megabytes: int) -> Contestant:
        """The replay exits with 1 unless it matches, which ends the benchmark."""
        trace = f"of-{megabytes}"
        words = [*self.run(trace, "--capture", "scale"), program, str(megabytes)]
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
        return Contestant(
            f"replay of {megabytes} MB", [self.kerntap, "replay", self.scratch / trace]
        )

    def large_memory(self, backend: str) -> None:
        """The kernel changes every byte, so a capture stores the memory twice."""
        program, copy = self.build / f"bench/{backend}_large_launch", self.scratch / "copy"

        def remove_copy(_: Sample) -> None:
            copy.unlink()

        plain = Contestant("a copy and a write", [program, "1000", copy], inspect=remove_copy)
        capture = Contestant("capture", [*self.run("new", "--capture", "scale"), program, "1000"])
        large, small = self.replay_of(program, 1000), self.replay_of(program, 1)
        compete([plain, capture, large, small], self.rounds)
        for of_large, of_small in zip(large.samples, small.samples, strict=True):
            of_large["work_seconds"] = of_large["seconds"] - of_small["seconds"]
        print(f"1 GB of random floats on {backend}: {plain.median('work_seconds'):.2f} s plainly")
        print(f"  capturing it before and after: {ratio(capture, plain, 'work_seconds')}")
        print(f"  restoring and comparing it: {ratio(large, plain, 'work_seconds')}")

    def start_to_verdict(self) -> None:
        program = self.build / "bench/cuda_large_launch"
        empty, replay = Contestant("one empty kernel", [program]), self.replay_of(program, 50)
        compete([empty, replay], self.rounds)
        print(
            f"A {replay.name}: {replay.median('seconds'):.2f} s, {ratio(replay, empty, 'seconds')}"
        )

    def kernel_times(self) -> None:
        """Compares each replay with the same kernel's later launches, which no capture disturbs."""
        trace = self.scratch / "large"
        words = [*self.run("large", "--capture", "*@each"), sys.executable, LARGE_KERNELS]
        subprocess.run(words, check=True)
        launches = self.answer("log", trace, "--kind", "kernel")
        by_id = {launch["id"]: launch for launch in launches}
        print("Replayed kernels of 100 µs or more, over their median time in the program:")
        for replayed in self.answer("replay", trace, "--repeat", "7")["launches"]:
            own = by_id[replayed["id"]]
            later = [
                launch["duration_ns"]
                for launch in launches
                if launch["id"] > own["id"]
                and all(launch[key] == own[key] for key in ("name", "grid", "site"))
            ]
            if later and (usual := statistics.median(later)) >= LEAST_COMPARED_NS:
                share = replayed["median_ns"] / usual
                print(f"  {share:.3f}x of {usual / 1e3:7.1f} µs: {own['op']}, {own['name'][:50]}")
