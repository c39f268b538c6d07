#!/usr/bin/env python3
"""kerntap's benchmarks. docs/performance.md has their targets and results."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from captures import Captures
from contest import MEGABYTE, Contestant, Sample, compete, ratio, spread
from frames import frames
from long_run import measure_long_run
from lttng import lttng_daemon
from models import Models
from overhead import Overhead, report_of
from readers import LAUNCHES, Readers
from training import PROGRAM, WORKLOADS, measure_training
from verdicts import measure_verdicts


def folder_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def openblas_routine(symbol: str) -> list[str]:
    """The library and the routine's offset in it. It also keeps OpenBLAS to one thread."""
    library = "/usr/lib/x86_64-linux-gnu/libopenblas.so.0"
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    symbols = subprocess.check_output(["nm", "-D", library], text=True).splitlines()
    return [library, next(line.split()[0] for line in symbols if line.endswith(f" {symbol}"))]


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.build: Path = options.build.resolve()
        self.scratch = scratch
        self.trace = scratch / "trace"
        self.kerntap = self.build / "bin/kerntap"
        self.models = Models(self.build, scratch, options.rounds)

    def program(self, backend: str, launches: int, batch: int | None = None) -> list[str | Path]:
        return [self.build / f"bench/{backend}_launches", str(launches), str(batch or launches)]

    def traced(self, program: Sequence[str | Path], launches: int, *flags: str) -> Contestant:
        """kerntap with its defaults but for `flags`. A run counts only if it has every launch."""

        def inspect(sample: Sample) -> None:
            report = report_of(self.kerntap, self.trace)
            untimed = 0 if "--light" in flags else report["untimed"]
            if (report["launches"], report["unknown"], untimed) != (launches + 1, 0, 0):
                raise SystemExit(f"the trace is not whole: {report}")
            sample["bytes"] = folder_bytes(self.trace) / launches

        command: list[str | Path] = [self.kerntap, "run", "--force", "-o", self.trace, *flags]
        return Contestant(
            " ".join(["kerntap", *flags]), [*command, "--", *program], inspect=inspect
        )

    def peer(self, name: str, command: Sequence[str | Path], launches: int) -> Contestant:
        """Another tracer, which writes into the folder `peer`."""
        folder = self.scratch / "peer"
        folder.mkdir(exist_ok=True)

        def inspect(sample: Sample) -> None:
            sample["bytes"] = folder_bytes(folder) / launches
            shutil.rmtree(folder)
            folder.mkdir()

        return Contestant(name, command, inspect=inspect)

    def bare_cupti(self, program: Sequence[str | Path], launches: int) -> Contestant:
        def check_count(sample: Sample) -> None:
            if sample.get("recorded") != launches + 1:
                raise SystemExit(f"the baseline did not see every launch: {sample}")

        injection = {"CUDA_INJECTION64_PATH": str(self.build / "bench/libbare_cupti.so")}
        return Contestant("CUPTI's records alone", program, injection, check_count)

    def show_launch_costs(self, untraced: Contestant, others: list[Contestant]) -> None:
        compete([untraced, *others], self.options.rounds)
        for one in [untraced, *others]:
            size = (
                f", {one.median('bytes'):.1f} bytes a launch" if "bytes" in one.samples[0] else ""
            )
            print(
                f"  {one.name}: {one.median('ns_per_launch'):.1f} ns a launch,"
                f" {ratio(one, untraced, 'ns_per_launch')}{size};"
                f" whole process {one.median('seconds'):.2f} s, {ratio(one, untraced, 'seconds')}"
            )

    def opencl(self) -> None:
        launches = 100_000
        program = self.program("opencl", launches)
        bare = {"OPENCL_LAYERS": str(self.build / "bench/libbare_layer.so")}
        others = [Contestant("bare layer", program, bare), self.traced(program, launches)]
        others.append(self.traced(program, launches, "--light"))
        if self.options.intel_layer:
            layer = self.peer("Intel's layer", program, launches)
            layer.environment = {
                "LD_PRELOAD": str(self.options.intel_layer.resolve()),
                "CLI_DumpDir": str(self.scratch / "peer"),
                "CLI_ChromePerformanceTiming": "1",
            }
            others.append(layer)
        print(f"OpenCL, {launches:,} tiny launches")
        self.show_launch_costs(Contestant("untraced", program), others)

    def cuda(self) -> None:
        launches = 200_000
        program = self.program("cuda", launches)
        kerntap = self.traced(program, launches)
        rivals = [self.bare_cupti(program, launches)]
        if self.options.nsys:
            nsys = [self.options.nsys, "profile", "-t", "cuda", "-s", "none", "--cpuctxsw", "none"]
            command = [*nsys, "-o", self.scratch / "peer/trace", *program]
            rivals.append(self.peer("Nsight Systems", command, launches))
        print(f"CUDA, {launches:,} tiny launches")
        light = self.traced(program, launches, "--light")
        self.show_launch_costs(Contestant("untraced", program), [*rivals, kerntap, light])
        for rival in rivals:
            print(f"  kerntap a launch: {ratio(kerntap, rival, 'ns_per_launch')}")

    def pinpoint(self) -> None:
        launches = 200_000
        program = self.program("cuda", launches)
        plain = self.traced(program, launches)
        exact = self.traced(program, launches, "--pinpoint")
        blocking = Contestant("CUDA_LAUNCH_BLOCKING", program, {"CUDA_LAUNCH_BLOCKING": "1"})
        bare, marked = (self.bare_cupti(program, launches) for _ in range(2))
        marked.name += " with markers"
        marked.environment["BARE_MARKERS"] = "1"
        print(f"Progress markers, {launches:,} tiny launches")
        self.show_launch_costs(blocking, [bare, marked, plain, exact])
        for without, with_markers in ((bare, marked), (plain, exact)):
            pairs = zip(with_markers.samples, without.samples, strict=True)
            added = statistics.median(a["ns_per_launch"] - b["ns_per_launch"] for a, b in pairs)
            print(f"  markers add {added:.0f} ns a launch to {without.name}")

    def dumps(self) -> None:
        for blocks, launches in ((1, 20), (1024, 1)):
            program: list[str | Path] = [
                self.build / "bench/cuda_dumps",
                str(launches),
                "1",
                str(blocks),
            ]
            printf = Contestant("printf", [*program, "printf"])
            kerntap = self.traced([*program, "kerntap"], launches)
            kerntap.inspect = partial(self.check_dumped, (1 + blocks * launches) * 128 * 16)
            compete([printf, kerntap], self.options.rounds)
            ours, theirs = (one.median("ns_per_launch") / 1e6 for one in (kerntap, printf))
            print(
                f"Dumps of {blocks:,} x 128 x 16 floats: {ours:.3f} ms a launch;"
                f" printf {theirs:.1f} ms, {ratio(printf, kerntap, 'ns_per_launch')}"
            )

    def check_dumped(self, values: int, _sample: Sample) -> None:
        command: list[str | Path] = [self.kerntap, "dump", self.trace, "--format", "json"]
        (label,) = json.loads(subprocess.check_output(command))
        if label["values"] != values:
            raise SystemExit(f"the dumps are not whole: {label}")

    def marks(self) -> None:
        count = 2_000_000

        def program(how: str, threads: int = 1, name: str = "marks") -> list[str | Path]:
            return [self.build / "bench" / name, how, str(count), str(threads)]

        counter = Contestant("two counter reads", program("counter"))
        one = self.traced(program("kerntap"), count)
        two = self.traced(program("kerntap", 2), 2 * count + 1)
        two.name = "kerntap on two threads"
        others = [Contestant("unrecorded", program("kerntap")), one, two]
        with lttng_daemon(self.scratch) as wrapper:
            if wrapper and (self.build / "bench/marks_lttng").exists():
                command = [*wrapper, *program("lttng", name="marks_lttng")]
                others.append(self.peer("LTTng-UST", command, count))
            print(f"{count:,} marks around nothing, with sizes and flops")
            self.show_launch_costs(counter, others)
        print(f"  a mark on two threads: {ratio(two, one, 'ns_per_launch')}")

    def steps(self) -> None:
        steps, launches_in_step = 1000, 524
        print(f"The recorder alone, on {steps:,} steps of {launches_in_step} launches")
        for changing_percent in (0, 40):
            program = [str(self.build / "bench/training_steps"), str(steps), str(changing_percent)]
            launches = steps * launches_in_step - 1
            newest = self.traced(program, launches)
            oldest = self.traced(program, launches, "--max-size", "4GiB")
            compete([newest, oldest], self.options.rounds)
            print(
                f"  {changing_percent}% change: {newest.median('ns_per_launch'):.0f} ns and"
                f" {newest.median('bytes'):.0f} bytes a launch,"
                f" {ratio(newest, oldest, 'ns_per_launch')}"
            )

    def compute(self) -> None:
        pairs = {"untimed": "bare", "timed": "bare_timed", "allocation": "bare"}
        for device in ("pocl", "cuda", "nvidia"):
            command = [str(self.build / "bench/compute"), device, str(10 * self.options.rounds)]
            turns = [json.loads(line) for line in subprocess.check_output(command).splitlines()]
            print(f"The kernel runtime on {device}" + ("" if turns else ": no such device"))
            for own, bare in pairs.items() if turns else ():
                ours, theirs = (statistics.median(t[key] for t in turns) for key in (own, bare))
                ratios = spread([turn[own] / turn[bare] for turn in turns], bare)
                print(f"  {own}: {ours:.0f} ns against {theirs:.0f}, {ratios}")

    def dgemm(self) -> None:
        routine, turns = openblas_routine("dgemm_"), 100
        print("OpenBLAS's 64 x 64 x 64 dgemm on one thread")
        for outputs, arguments in ((1, "the same"), (4, "changing")):
            words = [*routine, str(turns), str(outputs)]
            traced = self.traced([self.build / "bench/dgemm", *words], 100 * turns - 1)
            compete([traced], self.options.rounds)
            ratios = spread([sample["ratio"] for sample in traced.samples], "untraced")
            print(f"  {arguments} arguments: {traced.median('bare_ns'):.0f} ns untraced; {ratios}")

    def level1(self) -> None:
        turns, calls_in_turn = 200, 10_000

        def inspect(_sample: Sample) -> None:
            counted = report_of(self.kerntap, self.trace)["counted"]
            if counted["calls"] != turns * calls_in_turn:
                raise SystemExit(f"not every call was counted: {counted}")

        run: list[str | Path] = [self.kerntap, "run", "--force", "-o", self.trace, "--"]
        program = [str(self.build / "bench/level1"), *openblas_routine("ddot_"), str(turns)]
        traced = Contestant("kerntap", [*run, *program], inspect=inspect)
        compete([traced], self.options.rounds)
        added_ns = [sample["added_ns"] for sample in traced.samples]
        print(f"OpenBLAS's ddot of 8 elements: {traced.median('bare_ns'):.1f} ns untraced")
        print(
            f"  counting it adds {traced.median('added_ns'):.1f} ns"
            f" (from {min(added_ns):.1f} to {max(added_ns):.1f})"
        )

    def python_stack(self) -> None:
        print(f"A stack of 30 frames in Python {sys.version.split()[0]}")
        for how in ("plain", "through-c"):
            program = [sys.executable, str(Path(__file__).parent / "programs/python_stack.py"), how]
            without, default = (self.traced(program, 399_999, *f) for f in (["--no-lines"], []))
            compete([without, default], self.options.rounds)
            pairs = zip(default.samples, without.samples, strict=True)
            added = statistics.median(a["ns_per_launch"] - b["ns_per_launch"] for a, b in pairs)
            print(f"  {how}: it adds {added:.0f} ns, {ratio(default, without, 'ns_per_launch')}")

    def training(self) -> None:
        measure_training(self.build, self.scratch, self.options.rounds, self.options.nsys)

    def overhead(self) -> Overhead:
        options = self.options
        return Overhead(self.build, self.scratch, options.rounds, options.copies, options.nsys)

    def launch_overhead(self, backend: str) -> None:
        program: list[str | Path] = [self.build / f"bench/{backend}_launches", "turns"]
        self.overhead().measure(backend, program, {"launch": "A tiny launch"})

    def captures(self) -> Captures:
        return Captures(self.build, self.scratch, self.options.rounds, self.options.copies)

    def uncaptured(self, backend: str) -> None:
        program: list[str | Path] = [self.build / f"bench/{backend}_launches", "turns"]
        self.captures().other_launches(program, {"launch": f"A tiny launch on {backend}"})

    def memory(self, backend: str) -> None:
        print(f"The traced program's peak memory, {backend}")
        for launches in (1_000_000, 10_000_000):
            program = self.program(backend, launches, batch=1000)
            untraced = Contestant("untraced", program).run()["peak_bytes"] / MEGABYTE
            traced = self.traced(program, launches).run()["peak_bytes"] / MEGABYTE
            print(f"  {launches:,} launches: {untraced:.1f} MB, {traced - untraced:+.1f} MB traced")

    def readers(self) -> Readers:
        """With a trace of many launches to read."""
        self.traced(self.program("opencl", LAUNCHES, batch=1000), LAUNCHES).run()
        return Readers(self.build, self.scratch, self.options.rounds)


BENCHMARKS: dict[str, Callable[[Bench], None]] = {
    "opencl": Bench.opencl,
    "opencl-memory": lambda bench: bench.memory("opencl"),
    "report": lambda bench: bench.readers().report(),
    "tail": lambda bench: bench.readers().tail(),
    "growth": lambda bench: Readers(bench.build, bench.scratch, bench.options.rounds).growth(),
    "labels": lambda bench: Readers(bench.build, bench.scratch, bench.options.rounds).labels(),
    "python": lambda bench: frames(bench.build, bench.scratch, bench.options.rounds),
    "perfetto": lambda bench: bench.readers().perfetto(),
    "page": lambda bench: bench.readers().page(),
    "ranks": lambda bench: Readers(bench.build, bench.scratch, bench.options.rounds).ranks(),
    "marks": Bench.marks,
    "steps": Bench.steps,
    "dgemm": Bench.dgemm,
    "level1": Bench.level1,
    "python-stack": Bench.python_stack,
    "compute": Bench.compute,
    "models": lambda bench: bench.models.accuracy("openblas", 450),
    "model-speed": lambda bench: bench.models.speed(),
    "diff": lambda bench: measure_verdicts(bench.build, bench.scratch, bench.options.rounds),
    "cublas-models": lambda bench: bench.models.accuracy("cublas", 750),
    "cuda": Bench.cuda,
    "training": Bench.training,
    "overhead": lambda bench: bench.overhead().measure("cuda", PROGRAM, WORKLOADS, has_lines=True),
    "cuda-overhead": lambda bench: bench.launch_overhead("cuda"),
    "opencl-overhead": lambda bench: bench.launch_overhead("opencl"),
    "long-run": lambda bench: measure_long_run(bench.kerntap, bench.trace),
    "pinpoint": Bench.pinpoint,
    "dumps": Bench.dumps,
    "cuda-memory": lambda bench: bench.memory("cuda"),
    "uncaptured": lambda bench: bench.captures().other_launches(PROGRAM, WORKLOADS),
    "cuda-uncaptured": lambda bench: bench.uncaptured("cuda"),
    "opencl-uncaptured": lambda bench: bench.uncaptured("opencl"),
    "cuda-capture": lambda bench: bench.captures().large_memory("cuda"),
    "opencl-capture": lambda bench: bench.captures().large_memory("opencl"),
    "replay-start": lambda bench: bench.captures().start_to_verdict(),
    "replay-times": lambda bench: bench.captures().kernel_times(),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmarks", nargs="+", choices=BENCHMARKS)
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--copies", type=int, default=6, help="of each that takes turns")
    parser.add_argument("--nsys", default=shutil.which("nsys"), help="Nsight Systems' command")
    parser.add_argument("--intel-layer", type=Path, help="libOpenCL.so of Intel's intercept layer")
    options = parser.parse_args()
    for name in options.benchmarks:
        # Inside the build folder, because /tmp may be memory and traces belong on a disk.
        with tempfile.TemporaryDirectory(dir=options.build.resolve()) as scratch:
            os.environ["XDG_STATE_HOME"] = os.environ["KERNTAP_CACHE_DIR"] = scratch
            BENCHMARKS[name](Bench(options, Path(scratch)))


if __name__ == "__main__":
    main()
