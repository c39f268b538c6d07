"""What the two modes cost a program, beside the least that a tracer can cost and beside a peer."""

import json
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contest import Contestant, ratio
from turns import Resident, pooled, take_turns

Command = list[str | Path]

SWITCHED = "kerntap --light, after `kerntap time`"


def nsight_systems(nsys: str, output: Path) -> Command:
    options = ["-t", "cuda", "-s", "none", "--cpuctxsw", "none", "--cuda-graph-trace", "node"]
    return [nsys, "profile", *options, "-o", output]


def report_of(kerntap: str | Path, trace: Path) -> Any:
    """Returns the trace's report as parsed JSON. kerntap's messages are shown only if it fails."""
    command: Command = [kerntap, "report", trace, "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"the report of {trace} failed: {done.stderr}")
    return json.loads(done.stdout)


def check_report(report: Any, has_lines: bool) -> None:
    """A run counts only if it timed every launch, and knows the lines that it should."""
    coverage = min(report["line_coverage"], report["op_coverage"]) if has_lines else 1
    if report["unknown"] != 0 or report["untimed"] != 0 or coverage < 0.99:
        raise SystemExit(f"{report['trace']} is not whole, so the figures above do not count")


@dataclass
class Overhead:
    build: Path
    scratch: Path
    rounds: int
    copies: int
    nsys: str | None

    def floor(self, backend: str) -> tuple[str, str]:
        """The name of the least that times every launch, and the variable that turns it on."""
        if backend == "cuda":
            return (
                "CUPTI's records alone",
                f"CUDA_INJECTION64_PATH={self.build}/bench/libbare_cupti.so",
            )
        return "bare layer", f"OPENCL_LAYERS={self.build}/bench/libbare_layer.so"

    def measure(
        self, backend: str, program: Command, workloads: Mapping[str, str], has_lines: bool = False
    ) -> None:
        """`workloads` has the titles of the program's workloads, by their names."""
        kerntap = self.build / "bin/kerntap"
        floor, variable = self.floor(backend)

        def run(*flags: str) -> Callable[[Path], Command]:
            return lambda trace: [kerntap, "run", "--quiet", *flags, "-o", trace, "--"]

        launchers: dict[str, Callable[[Path], Command]] = {
            "untraced": lambda _: [],
            "kerntap --light": run("--light"),
            SWITCHED: run("--light"),
            floor: lambda _: ["env", variable],
            "kerntap": run(),
        }
        if (nsys := self.nsys) and backend == "cuda":
            launchers["Nsight Systems"] = lambda output: nsight_systems(nsys, output)
        outputs = {
            name: [self.scratch / f"{number}-{copy}" for copy in range(self.copies)]
            for number, name in enumerate(launchers)
        }
        groups = {
            name: [Contestant(name, [*launcher(output), *program]) for output in outputs[name]]
            for name, launcher in launchers.items()
        }
        to_switch = dict(zip(map(id, groups[SWITCHED]), outputs[SWITCHED], strict=True))

        def switch(resident: Resident) -> None:
            if trace := to_switch.get(id(resident.contestant)):
                words: Command = [
                    kerntap,
                    "time",
                    trace,
                    "--seconds",
                    "0.1",
                    "-o",
                    f"{trace}-timed",
                ]
                with subprocess.Popen(words, stdout=subprocess.DEVNULL) as timer:
                    while timer.poll() is None:
                        for key in workloads:
                            resident.take_turn(key)
                if timer.returncode != 0:
                    raise SystemExit("`kerntap time` failed")

        everyone = [one for group in groups.values() for one in group]
        take_turns(everyone, workloads, self.scratch, self.rounds, switch)
        for key, title in workloads.items():
            print(f"{title}, in µs for each copy:")
            for name, group in groups.items():
                times = " ".join(f"{one.median(key) / 1e3:.5g}" for one in group)
                baselines = [
                    "untraced",
                    *([floor] if name in ("kerntap", "Nsight Systems") else []),
                ]
                ratios = [ratio(pooled(group), pooled(groups[other]), key) for other in baselines]
                print(f"  {name}: {times}; {'; '.join(ratios)}")

        full, light = (report_of(kerntap, outputs[n][0]) for n in ("kerntap", "kerntap --light"))
        check_report(full, has_lines)
        if light["launches"] + light["overwritten"] != full["launches"] + full["overwritten"]:
            raise SystemExit("light mode missed launches, so the figures above do not count")
